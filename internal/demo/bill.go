package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/run"
)

// accounts sum what the scripted providers' ledgers charge. They never see the telemetry.
type accounts struct {
	mu      sync.Mutex
	charges map[charged]*charge
}

// charged is a row of a bill. Each service has a key of its own.
type charged struct {
	day   time.Time
	model agent.Model
	key   string
}

type charge struct {
	requests int64
	usage    run.Usage
	usd      decimal.Decimal
}

var (
	listPrices = price.New(nil)
	// negotiated is the share of OpenAI's list price that the shop pays, unknown to the catalogue.
	negotiated = decimal.New(99, -2)
)

// enter bills what a provider served, as if that had been later by shift.
func (b *accounts) enter(u *setup, shift time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.charges == nil {
		b.charges = map[charged]*charge{}
	}
	for _, entry := range u.provider.Ledger() {
		model := slices.IndexFunc(u.Models, func(m agent.Model) bool { return m.Name == entry.Route })
		if entry.ResponseID == "" || model < 0 {
			continue
		}
		at := entry.At.Add(shift)
		row := charged{bill.DayOf(at).From, u.Models[model], u.Name}
		if b.charges[row] == nil {
			b.charges[row] = &charge{}
		}
		c, usage := b.charges[row], run.Usage{Input: entry.Billed.Input, CacheRead: entry.Billed.Cached, Output: entry.Billed.Output}
		c.requests++
		c.usage.Input += usage.Input
		c.usage.CacheRead += usage.CacheRead
		c.usage.Output += usage.Output
		if listed := listPrices.Price(row.model.Provider, row.model.Name, at, usage); listed != nil {
			c.usd = c.usd.Add(listed.USD.Mul(negotiated))
		}
	}
}

// ImportBills reads the providers' exports for the scenes that have ended, and passes them to save.
func (d *Demo) ImportBills(ctx context.Context, save func(context.Context, *bill.Import, []bill.Line) error) error {
	for name, text := range d.exports() {
		file, err := export.Read(strings.NewReader(text), sheet.Options{})
		if err == nil {
			err = save(ctx, &bill.Import{Name: name, Summary: file.Summary}, file.Lines)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// exports writes OpenAI's usage and costs, and Anthropic's usage, as their consoles do.
func (d *Demo) exports() map[string]string {
	d.accounts.mu.Lock()
	defer d.accounts.mu.Unlock()
	var usage, costs, anthropic strings.Builder
	usage.WriteString("start_time,end_time,project_id,num_model_requests,api_key_id,model,input_tokens,output_tokens,input_cached_tokens\n")
	costs.WriteString("start_time,end_time,amount_value,amount_currency,line_item,api_key_id,project_id\n")
	anthropic.WriteString("usage_date_utc,model_version,api_key,workspace,usage_input_tokens_no_cache,usage_input_tokens_cache_write_5m," +
		"usage_input_tokens_cache_write_1h,usage_input_tokens_cache_read,usage_output_tokens\n")
	for row, c := range d.accounts.charges {
		u, model, from, to := c.usage, row.model.Name, row.day.Unix(), row.day.Add(bill.Day).Unix()
		if row.model.Provider == bill.Anthropic {
			fmt.Fprintf(&anthropic, "%s,%s,%s,Default,%d,0,0,%d,%d\n", row.day.Format(time.DateOnly), model, row.key, u.Input-u.CacheRead, u.CacheRead, u.Output)
			continue
		}
		fmt.Fprintf(&usage, "%d,%d,proj_shop,%d,%s,%s,%d,%d,%d\n", from, to, c.requests, row.key, model, u.Input, u.Output, u.CacheRead)
		fmt.Fprintf(&costs, "%d,%d,%s,usd,\"%s, tokens\",%s,proj_shop\n", from, to, c.usd, model, row.key)
	}
	return map[string]string{"completions_usage.csv": usage.String(), "cost.csv": costs.String(), "claude_api_tokens.csv": anthropic.String()}
}
