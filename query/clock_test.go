package query_test

import (
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestAWrongClockInventsNoBillGap(t *testing.T) {
	db := storetest.Open(t)
	storetest.Write(t, db,
		storetest.Run(1, storetest.Call(storetest.Model, noon)),
		storetest.Run(2, storetest.Call(storetest.Model, time.Unix(3600, 0))),
		storetest.Run(3, storetest.Call(storetest.Model, noon.AddDate(-1, 0, 0))))
	before := noon.AddDate(0, 0, -10)
	importBill(t, db, bill.Import{Name: "bill.csv"}, "date,provider,model,cost_usd\n"+before.Format(time.DateOnly)+",openai,gpt-4o,1700\n")

	for _, during := range []query.Range{{}, {From: before.AddDate(0, 0, -5), To: noon}} {
		bills, err := query.New(db.Conn).Bills(t.Context(), query.BillFilter{Range: during})
		if err != nil {
			t.Fatal(err)
		}
		if !bills.TelemetryBegan.Equal(noon) || len(bills.Rows) == 0 {
			t.Errorf("%v: telemetry began %v, and there are %d rows", during, bills.TelemetryBegan, len(bills.Rows))
		}
		for _, row := range bills.Rows {
			if row.Gap != nil {
				t.Errorf("%v: a gap of %+v on %v", during, row.Gap, row.Day)
			}
		}
	}
}
