package store

import "github.com/ClickHouse/clickhouse-go/v2/lib/driver"

// lists is the Values of an array column. Given all rows at once, the driver would reach
// each element by reflection; given one row at a time, it does not.
type lists func(driver.BatchColumn) error

// listOf makes an array column from one list of each row. It keeps no list past the next call.
func listOf[R, V any](name string, rows []R, list func(*R) []V) Column {
	return Column{name, lists(func(into driver.BatchColumn) error {
		for i := range rows {
			if err := into.AppendRow(list(&rows[i])); err != nil {
				return err
			}
		}
		return nil
	})}
}

func (c Column) appendTo(into driver.BatchColumn) error {
	if appendLists, ok := c.Values.(lists); ok {
		return appendLists(into)
	}
	return into.Append(c.Values)
}
