package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/bill/admin"
)

// AdminAPIs holds the flags for pulling bills.
type AdminAPIs struct {
	OpenAIAdminKey    string `group:"Bills" name:"openai-admin-key" placeholder:"KEY" help:"Admin key for pulling OpenAI's usage and costs."`
	AnthropicAdminKey string `group:"Bills" placeholder:"KEY" help:"Admin key for pulling Anthropic's usage and costs."`
	OpenAIAdminURL    string `group:"Bills" name:"openai-admin-url" default:"https://api.openai.com" help:"Address of OpenAI's admin API."`
	AnthropicAdminURL string `group:"Bills" name:"anthropic-admin-url" default:"https://api.anthropic.com" help:"Address of Anthropic's admin API."`
	BillDays          int    `group:"Bills" default:"7" help:"Days of bills to pull, today included."`
	BillAccount       string `group:"Bills" placeholder:"NAME" help:"Account under which pulled bills are kept."`
}

var errNoAdminKey = errors.New("set RETRYLENS_OPENAI_ADMIN_KEY or RETRYLENS_ANTHROPIC_ADMIN_KEY")

// NewSync returns a sync of the providers that have a key. It lacks only its Save.
func (o *AdminAPIs) NewSync() (*admin.Sync, error) {
	const mostDays = 1000
	sync := &admin.Sync{Days: o.BillDays, Account: strings.TrimSpace(o.BillAccount)}
	// A key that was pasted or read from a file often ends in a line break.
	if key := strings.TrimSpace(o.OpenAIAdminKey); key != "" {
		sync.APIs = append(sync.APIs, admin.OpenAI(o.OpenAIAdminURL, key))
	}
	if key := strings.TrimSpace(o.AnthropicAdminKey); key != "" {
		sync.APIs = append(sync.APIs, admin.Anthropic(o.AnthropicAdminURL, key))
	}
	switch {
	case sync.APIs == nil:
		return nil, errNoAdminKey
	case o.BillDays < 1 || o.BillDays > mostDays:
		return nil, errors.New("--bill-days must be from 1 to 1000")
	}
	return sync, nil
}

func (a *App) checkBillSync(context.Context) error {
	every := a.Options.BillSyncEvery
	sync, err := a.Options.NewSync()
	switch {
	case every == 0 || errors.Is(err, errNoAdminKey):
		return nil
	case err != nil:
		return err
	case every < time.Minute:
		return errors.New("--bill-sync-every must be at least 1m, which is as often as providers allow")
	}
	a.billSync = sync
	return nil
}

func (a *App) scheduleBillSync(context.Context) error {
	if a.billSync != nil {
		a.billSync.Save = a.Store.ImportBill
		a.alone("bills", func(ctx context.Context) { a.billSync.Every(ctx, a.Options.BillSyncEvery, a.log) })
	}
	return nil
}
