package web

import (
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
)

var caseColumns = []string{
	"id", "at", "age_seconds", "state", "kind", "service", "tool", "undeclared", "reference", "arguments", "cause", "step", "at_least", "at_most",
	"run_id", "run_outcome", "repeated_in", "drill", "by_person", "decided_at", "decided_by", "note",
}

func caseCells(c *query.Case) []string {
	cells := []string{
		c.ID, c.At.Format(time.RFC3339Nano), strconv.Itoa(int(time.Since(c.At).Seconds())), string(c.State), string(c.Kind), c.Service, c.Tool,
		strconv.FormatBool(c.Undeclared), c.Reference, c.Arguments, c.Cause, string(c.Step), strconv.Itoa(c.AtLeast), strconv.Itoa(c.AtMost),
		c.RunID, string(c.Outcome), strings.Join(c.RepeatedIn, " "), c.Drill, strconv.FormatBool(c.ByPerson),
	}
	if !c.ByPerson {
		return append(cells, "", "", "")
	}
	return append(cells, c.Decision.At.Format(time.RFC3339Nano), c.Decision.By, c.Decision.Note)
}

func (s *server) exportCases(c echo.Context) error {
	f, paging, err := caseQuery(c)
	if err != nil {
		return err
	}
	paging.Cursor, paging.Limit = "", 5*mostCasesAtOnce
	return sendCSV(c, "cases.csv", caseColumns, func(write func(...string) error) error {
		for {
			list, err := s.Reader.Cases(c.Request().Context(), f, paging)
			for i := 0; err == nil && i < len(list.Cases); i++ {
				err = write(caseCells(&list.Cases[i])...)
			}
			if paging.Cursor = list.Next; err != nil || list.Next == "" {
				return err
			}
		}
	})
}
