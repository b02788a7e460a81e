package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/bill/sheet"
)

func TestADamagedRowIsNeverTakenForARemarkOrATotal(t *testing.T) {
	const head = "date,provider,model,project,input_tokens,output_tokens,cost_usd\n2026-03-01,aws,nova,Total Rewards,1,1,5\n"
	const tail = "2026-03-03,aws,nova,shop,1,1,5\n"
	for _, row := range []string{
		"#REF!,,,,,,\n", "#N/A\n", ",,nova,,,,\n", "2026-03-0\n",
		"2026-03-3l,aws,nova,Total Rewards,1,1,500\n", ",aws,nova,Total Rewards,1,1,500\n", "2026-03-0x,aws,nova,Total,1,1,500\n",
		"2026-03-02,aws,nova,Total Rewards,1,200,300,45.5\n", "2026-03-02,aws,nova,Total Rewards\n", "2062-03-02,aws,nova,shop,1,1,5\n",
	} {
		if got := outcome(sheet.Options{}, head+row+tail); !strings.HasPrefix(got, "row 3") {
			t.Errorf("with %q: %s", row, got)
		}
	}
}

func TestAFileThatIsCutInsideARowIsRefused(t *testing.T) {
	for _, name := range []string{"openrouter-activity.csv", "openai-usage.csv", "anthropic-cost.csv", "cloud/azure-export.csv", "cloud/aws-cur.csv"} {
		text := strings.TrimSpace(fixture(t, name))
		// A cut in the last cell cannot be told from a file without a final line break.
		for end := strings.LastIndexByte(text, '\n') + 2; end <= strings.LastIndexByte(text, ','); end++ {
			if got := outcome(sheet.Options{}, text[:end]); !strings.HasPrefix(got, "row ") {
				t.Errorf("%s cut after %q: %s", name, text[max(0, end-20):end], got)
			}
		}
	}
}

func TestAFileSpeaksOnlyForTheDaysThatItCovers(t *testing.T) {
	for days, want := range map[string]string{
		"03-01 03-01 03-02":       "03-01/03-03",
		"03-01 03-04":             "03-01/03-05 but 03-02/03-04",
		"01-05 03-01 03-01 03-02": "01-05/01-06 03-01/03-03 but 01-05/01-06",
		"03-01 03-01 03-25":       "03-01/03-26 but 03-02/03-25 but 03-25/03-26",
	} {
		text := "date,provider,model,cost_usd\n"
		for day := range strings.FieldsSeq(days) {
			text += "2026-" + day + ",aws,nova,1\n"
		}
		file := read(t, text, sheet.Options{})
		var got []string
		for _, s := range file.Series {
			got = append(got, s.From.Format("01-02/")+s.To.Format("01-02"))
		}
		for _, p := range file.Pauses {
			got = append(got, fmt.Sprint("but ", p.From.Format("01-02/"), p.To.Format("01-02")))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("rows on %s: got %s, want %s", days, got, want)
		}
	}
}
