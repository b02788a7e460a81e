package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/audit/price"
)

// ErrPricedInConfig refuses a price that the config file's would hide.
var ErrPricedInConfig = errors.New("the model has a price in the config file")

// Catalogue returns the prices in force: the config file's, then the page's, then the list's.
func (s *Store) Catalogue(ctx context.Context) (*price.Catalogue, error) {
	book, err := s.ConfigPrices(ctx)
	if err != nil {
		return nil, err
	}
	declared, err := s.DeclaredPrices(ctx)
	if err != nil {
		return nil, err
	}
	for i := range declared {
		book.Overrides = append(book.Overrides, declared[i].Override)
	}
	book.List, err = s.PriceList(ctx)
	return book.Catalogue(), err
}

// ConfigPrices returns the prices and aliases of the newest config.
func (s *Store) ConfigPrices(ctx context.Context) (book price.Book, err error) {
	revision, err := s.Revision(ctx)
	if err == nil {
		err = json.Unmarshal([]byte(cmp.Or(revision.Config, "{}")), &book)
	}
	return book, err
}

// DeclaredPrice is a price that was set on the page.
type DeclaredPrice struct {
	price.Override
	At time.Time
	By string
}

// DeclaredPrices returns those in force, by model.
func (s *Store) DeclaredPrices(ctx context.Context) (declared []DeclaredPrice, err error) {
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var d DeclaredPrice
		var text []byte
		if err := rows.Scan(&text, &d.At, &d.By); err != nil {
			return err
		}
		err := json.Unmarshal(text, &d.Override)
		declared = append(declared, d)
		return err
	}, `SELECT price, at, author FROM (SELECT * FROM price_declarations ORDER BY at DESC LIMIT 1 BY provider, model)
		WHERE price != '' ORDER BY model, provider`)
	if err != nil {
		return nil, fmt.Errorf("read the declared prices: %w", err)
	}
	return declared, nil
}

// DeclarePrice sets a model's price for all dates and tiers, or removes it, and has the model's runs audited again.
func (s *Store) DeclarePrice(ctx context.Context, o price.Override, remove bool, by string) error {
	inConfig, err := s.ConfigPrices(ctx)
	if err != nil {
		return err
	}
	text := PlainJSON(o)
	if remove {
		text = []byte{}
	} else if slices.ContainsFunc(inConfig.Overrides, o.HiddenBy) {
		return ErrPricedInConfig
	}
	model := strings.ToLower(o.Model)
	err = s.Insert(context.WithoutCancel(ctx), "price_declarations", Column{"provider", []string{strings.ToLower(o.Provider)}},
		Column{"model", []string{model}}, Column{"price", [][]byte{text}}, Column{"author", []string{by}})
	if err != nil {
		return err
	}
	s.Eventually(ctx, "apply a price to the stored runs", func(ctx context.Context) error {
		if err := s.Revise(ctx); err != nil {
			return err
		}
		// A name as sent can have a provider before it and a date after it.
		_, err := s.TouchRuns(ctx, Reaudit, "arrayExists(name -> position(lower(name), ?) > 0, arrayConcat(model_tries.name, model_tries.billed_model))",
			strings.TrimSuffix(model, "*"))
		return err
	})
	return nil
}

// WritePriceList makes a list the one that later audits use.
func (s *Store) WritePriceList(ctx context.Context, source string, list []byte) error {
	if err := s.Insert(ctx, "price_lists", Column{"source", []string{source}}, Column{"list", [][]byte{list}}); err != nil {
		return err
	}
	return s.Revise(ctx)
}

// parsedList spares each reader the parse of a megabyte.
var parsedList atomic.Pointer[storedList]

type storedList struct {
	at   time.Time
	list *price.List
}

// PriceList returns the list in force: the last that was stored, unless the binary's own is newer.
func (s *Store) PriceList(ctx context.Context) (*price.List, error) {
	var at time.Time
	if err := s.Conn.QueryRow(ctx, `SELECT max(at) FROM price_lists`).Scan(&at); err != nil {
		return nil, fmt.Errorf("read the price list: %w", err)
	}
	date := at.UTC().Format(time.DateOnly)
	if date < price.BuiltIn().Date {
		return price.BuiltIn(), nil
	}
	if known := parsedList.Load(); known != nil && known.at.Equal(at) {
		return known.list, nil
	}
	var source string
	var text []byte
	err := s.Conn.QueryRow(ctx, `SELECT source, list FROM price_lists WHERE at = fromUnixTimestamp64Nano(toInt64(?))`, at.UnixNano()).Scan(&source, &text)
	if err != nil {
		return nil, fmt.Errorf("read the price list: %w", err)
	}
	list, err := price.ParseList(text)
	if err != nil {
		return nil, fmt.Errorf("read the price list: %w", err)
	}
	list.Source, list.Date = source, date
	parsedList.Store(&storedList{at, list})
	return list, nil
}
