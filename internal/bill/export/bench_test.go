package export

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/bill/sheet"
)

func BenchmarkReadCalls(b *testing.B) {
	var text strings.Builder
	text.WriteString("generation_id,created_at,cost_total,tokens_prompt,tokens_completion,tokens_cached,model_permaslug,provider_name,api_key_name\n")
	for i := range 100_000 {
		fmt.Fprintf(&text, "gen-1773482460-%020d,2026-03-14 10:01:00.836,0.%06d,%d,150,0,anthropic/claude-4.5-sonnet-20250929,Google,live\n", i, i, i)
	}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Read(strings.NewReader(text.String()), sheet.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

var cloudMB = flag.Int("cloud-mb", 100, "the size of BenchmarkReadCloud's bill")

// usageReport is an hourly CUR 2.0 of a month. Every modelsEvery-th row is of one of 20 meters, in one
// of 190 accounts, which comes close to mostCharges.
type usageReport struct {
	left, row, modelsEvery int
	pending                []byte
}

func (u *usageReport) Read(p []byte) (int, error) {
	for len(u.pending) < len(p) && u.left > 0 {
		before := len(u.pending)
		if u.row++; u.row == 1 {
			u.pending = append(u.pending, "identity_line_item_id,line_item_usage_start_date,line_item_usage_end_date,line_item_usage_account_id,line_item_product_code,"+
				"line_item_usage_type,line_item_usage_amount,pricing_unit,line_item_unblended_cost,product,resource_tags"+moreColumns+"\n"...)
		}
		code, usage := "AmazonEC2", fmt.Sprintf("USE1-BoxUsage:m%d.large", u.row%500)
		if u.row%u.modelsEvery == 0 {
			code, usage = "AmazonBedrock", fmt.Sprintf("USE1-Nova%d.0Lite-input-tokens", u.row/u.modelsEvery%20)
		}
		hour := time.Date(2026, 3, 1, u.row/1009%744, 0, 0, 0, time.UTC)
		u.pending = fmt.Appendf(u.pending, `%052d,%s,%s,%012d,%s,%s,%d.25,1K tokens,0.%010d,"{""product_name"":""%[5]s"",""region"":""us-east-1""}","{""team"":""shop""}"%[9]s`+"\n",
			u.row, hour.Format(time.RFC3339), hour.Add(time.Hour).Format(time.RFC3339), u.row/20%190, code, usage, u.row%9000, u.row, moreCells)
		u.left -= len(u.pending) - before
	}
	if len(u.pending) == 0 {
		return 0, io.EOF
	}
	n := copy(p, u.pending)
	u.pending = u.pending[:copy(u.pending, u.pending[n:])]
	return n, nil
}

var moreColumns, moreCells = strings.Repeat(",other", 90), strings.Repeat(",,,US East (Ohio)", 30)

// BenchmarkReadCloud reports the process's peak memory, and includes the time to make up the rows.
func BenchmarkReadCloud(b *testing.B) {
	for _, modelsEvery := range []int{20, 1} {
		b.Run(fmt.Sprintf("models in 1 of %d rows", modelsEvery), func(b *testing.B) {
			b.SetBytes(int64(*cloudMB) * 1e6)
			for b.Loop() {
				file, err := Read(&usageReport{left: *cloudMB * 1e6, modelsEvery: modelsEvery}, sheet.Options{})
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(file.Rows), "charges")
			}
			var used syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(used.Maxrss)/1000, "peak-MB")
		})
	}
}
