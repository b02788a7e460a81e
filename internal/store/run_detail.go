package store

import (
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/compact"
)

var (
	details      = compact.For[run.Run]()
	visibilities = compact.For[run.Visibility]()
)

// Detail scans the runs table's detail column.
type Detail struct{ Into **run.Run }

// Scan implements sql.Scanner.
func (d Detail) Scan(column any) (err error) {
	encoded, _ := column.(string)
	*d.Into, err = details.Decode([]byte(encoded))
	return err
}
