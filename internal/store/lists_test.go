package store_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestAListOfAnyLengthStandsWhereASetOrAnArrayCan(t *testing.T) {
	s := storetest.Open(t)
	long := []string{`it's ? \`}
	for i := range 5000 {
		long = append(long, fmt.Sprint(strings.Repeat("x", 100), i))
	}
	var got string
	err := s.Conn.QueryRow(t.Context(), `SELECT toString(['?' = ?, ? IN ?, -- Is it there?
			'y' NOT IN (?), has(?, 'denied'), NOT 'a' IN ?, length(?) = 0, ?[2] = 7])`,
		"?", long[0], long, long, []run.Class{run.Denied}, []string{}, []string(nil), []int{9, 7}).Scan(&got)
	if want := "[1,1,1,1,1,1,1]"; err != nil || got != want {
		t.Errorf("got %s, want %s (%v)", got, want, err)
	}
	if err := s.Conn.Exec(t.Context(), `SELECT 1 IN ?`, []any{1}); err == nil {
		t.Error("a list that cannot be sent went into the text")
	}
}
