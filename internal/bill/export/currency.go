package export

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill/sheet"
)

const usd = "USD"

// signs are those that stand for one currency. "$" does not.
var signs = map[string]string{"€": "EUR", "£": "GBP", "₹": "INR", "¥": "JPY", "₩": "KRW", "R$": "BRL", "US$": usd, "$": ""}

// currencyOf returns a currency's code, or "" if the text does not settle it.
func currencyOf(text string) string {
	text = strings.ToUpper(strings.TrimSuffix(text, "."))
	if code, ok := signs[text]; ok {
		return code
	}
	return text
}

// rates are US dollars for one unit of a currency. The one for "" is for a file with a single foreign currency.
type rates map[string]decimal.Decimal

var oneRate = regexp.MustCompile(`^[\s,;]*(?:([A-Za-z]{3}) ?[=: ] ?)?(\d{1,9}(?:[.,]\d{1,15})?)(?:$|[\s,;]+)`)

func parseRates(text string) (rates, error) {
	parsed := rates{}
	for rest := strings.TrimSpace(text); rest != ""; {
		m := oneRate.FindStringSubmatch(rest)
		if m != nil {
			code, rate := strings.ToUpper(m[1]), decimal.RequireFromString(strings.Replace(m[2], ",", ".", 1))
			if _, twice := parsed[code]; !twice && rate.IsPositive() {
				parsed[code], rest = rate, rest[len(m[0]):]
				continue
			}
		}
		return nil, fmt.Errorf("the rate is %.50q: write what one unit is worth in US dollars, as 1.08 or as EUR=1.08 GBP=1.27", text)
	}
	return parsed, nil
}

// exchange turns a cloud's costs into dollars, and tells how.
type exchange struct {
	rates rates
	table *sheet.Table
	notes *draft
	// foreign is the currency that took the rate without a name.
	foreign string
}

// money is a sum in one currency.
type money struct {
	sum      sheet.Sum
	currency string
	// perDollar is the file's own rate, if it has one.
	perDollar sheet.Cell
}

func (e *exchange) dollars(m *money) (decimal.Decimal, error) {
	amount, err := e.table.Total(&m.sum)
	if err != nil || m.currency == usd || amount.IsZero() {
		return amount, err
	}
	name := cmp.Or(m.currency, "the file's currency")
	if m.perDollar.Text != "" {
		perDollar, err := e.table.Number(m.perDollar)
		if err != nil {
			return amount, err
		}
		// A foreign currency at exactly 1 is a column that was not filled in.
		if perDollar.IsPositive() && (m.currency == "" || !perDollar.Equal(decimal.New(1, 0))) {
			e.notes.remark("Costs in %s were turned into US dollars at the file's own rate.", name)
			return amount.DivRound(perDollar, 15), nil
		}
	}
	rate, given := e.rates[m.currency]
	if unnamed, ok := e.rates[""]; !given && ok {
		if e.foreign = cmp.Or(e.foreign, m.currency); e.foreign != m.currency {
			return amount, fmt.Errorf("the costs are in %s and %s: give a rate for each, as in %[1]s=1.08 %[2]s=1.27", e.foreign, m.currency)
		}
		rate, given = unnamed, true
	}
	switch {
	case given:
		e.notes.remark("Costs in %s were turned into US dollars at the rate given, %s.", name, rate)
		return amount.Mul(rate).Round(15), nil
	case m.currency == "":
		e.notes.remark("The file does not name its currency, and was read as US dollars. If it is in another, give the rate.")
		return amount, nil
	}
	return amount, fmt.Errorf("the costs are in %s, and the file has none in US dollars: %w", m.currency, sheet.ErrRate)
}
