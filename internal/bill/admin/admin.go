// Package admin pulls usage and cost reports from OpenAI's and Anthropic's admin APIs.
package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

const (
	maxTries = 4
	// maxWait bounds the retries of one page, a long Retry-After included.
	maxWait = 2 * time.Minute
)

// API is one provider's admin API.
type API struct {
	name    string
	base    string
	reports []report
	// window writes the period as query parameters.
	window func(bill.Period) url.Values
	// The key lives only in these two, so printing an API cannot show it.
	authorize func(http.Header)
	redact    func(string) string
}

type report struct {
	name, path string
	// limit is the most daily buckets, or rows, that a page can have.
	limit   int
	groupBy []string
	// legacy is set for one of Anthropic's analytics endpoints. It stands in for the days that these
	// do not reach, and for an organisation that cannot use them.
	legacy *report
	// needsAWholeDay marks a report that is said to refuse a range in which no day has ended.
	needsAWholeDay bool
}

// The terms of Anthropic's analytics endpoints.
const (
	analyticsBeta    = "analytics-usage-cost-2026-08-24"
	analyticsVersion = "2026-10-21"
	analyticsSpan    = 31 * bill.Day
	analyticsReach   = 456 * bill.Day
)

var analyticsBegan = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// OpenAI returns the admin API at base, such as https://api.openai.com.
func OpenAI(base, key string) *API {
	return &API{
		name: "OpenAI", base: base, redact: hiding(key),
		authorize: func(h http.Header) { h.Set("Authorization", "Bearer "+key) },
		window: func(p bill.Period) url.Values {
			return url.Values{"start_time": {strconv.FormatInt(p.From.Unix(), 10)}, "end_time": {strconv.FormatInt(p.To.Unix(), 10)}}
		},
		reports: []report{
			{name: "usage", path: "/v1/organization/usage/completions", limit: 31, groupBy: []string{"project_id", "api_key_id", "model", "batch", "service_tier"}},
			{name: "embeddings", path: "/v1/organization/usage/embeddings", limit: 31, groupBy: []string{"project_id", "api_key_id", "model"}},
			{name: "costs", path: "/v1/organization/costs", limit: 180, groupBy: []string{"project_id", "api_key_id", "line_item"}},
		},
	}
}

// Anthropic returns the admin API at base, such as https://api.anthropic.com.
func Anthropic(base, key string) *API {
	usageBy := []string{"workspace_id", "api_key_id", "model", "service_tier", "context_window"}
	return &API{
		name: "Anthropic", base: base, redact: hiding(key),
		authorize: func(h http.Header) {
			h.Set("X-Api-Key", key)
			h.Set("Anthropic-Version", "2023-06-01")
		},
		window: func(p bill.Period) url.Values {
			return url.Values{"starting_at": {p.From.Format(time.RFC3339)}, "ending_at": {p.To.Format(time.RFC3339)}}
		},
		reports: []report{
			{
				name: "usage", path: "/v1/organizations/analytics/usage", limit: 1000, groupBy: usageBy,
				legacy: &report{path: "/v1/organizations/usage_report/messages", limit: 31, groupBy: usageBy},
			},
			{
				name: "costs", path: "/v1/organizations/analytics/cost", limit: 1000, groupBy: []string{"workspace_id", "api_key_id", "model", "cost_type"},
				legacy: &report{path: "/v1/organizations/cost_report", limit: 31, groupBy: []string{"workspace_id", "description"}, needsAWholeDay: true},
			},
		},
	}
}

// hiding removes the key from a message. Providers repeat a wrong one, whole or by its ends.
func hiding(key string) func(string) string {
	const end = 4
	return func(message string) string {
		words := strings.Fields(strings.ReplaceAll(message, key, "[key]"))
		for i, word := range words {
			if strings.Contains(word, "sk-") || strings.Contains(word, "*"+key[max(0, len(key)-end):]) {
				words[i] = "[key]"
			}
		}
		return strings.Join(words, " ")
	}
}

// client follows no redirect, since net/http would pass X-Api-Key on to another host.
var client = &http.Client{
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var errTooLarge = fmt.Errorf("the report is larger than %d MiB: pull fewer days", sheet.MaxSize>>20)

// refused is an answer other than 200.
type refused struct {
	status  int
	message string
}

func (r *refused) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s. %.300s", r.status, http.StatusText(r.status), r.message))
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		text += " (the key must be an admin key, not a project's)"
	}
	return text
}

// isUnavailable reports whether another endpoint may answer where this one did not.
func isUnavailable(err error) bool {
	r, ok := errors.AsType[*refused](err)
	return ok && (r.status == http.StatusBadRequest || r.status == http.StatusForbidden || r.status == http.StatusNotFound)
}

// fetch returns the pages of a report that have data, one after the other, as package export reads them.
func (a *API) fetch(ctx context.Context, r *report, period bill.Period) ([]byte, error) {
	var pages bytes.Buffer
	if r.legacy == nil {
		if yesterday := period.To.Add(-2 * bill.Day); r.needsAWholeDay && yesterday.Before(period.From) {
			period.From = yesterday
		}
		err := a.fetchPages(ctx, r, period, &pages)
		return pages.Bytes(), err
	}
	if period.From.Before(analyticsBegan) || period.To.Sub(period.From) > analyticsReach {
		return a.fetch(ctx, r.legacy, period)
	}
	for from := period.From; from.Before(period.To); from = from.Add(analyticsSpan) {
		err := a.fetchPages(ctx, r, bill.Period{From: from, To: from.Add(min(analyticsSpan, period.To.Sub(from)))}, &pages)
		if isUnavailable(err) && pages.Len() == 0 {
			return a.fetch(ctx, r.legacy, period)
		} else if err != nil {
			return nil, err
		}
	}
	return pages.Bytes(), nil
}

func (a *API) fetchPages(ctx context.Context, r *report, period bill.Period, pages *bytes.Buffer) error {
	params, header := url.Values{"limit": {strconv.Itoa(r.limit)}, "group_by[]": r.groupBy}, http.Header{}
	maps.Copy(params, a.window(period))
	if a.authorize(header); r.legacy != nil {
		params.Set("time_bucket_width", "1d")
		header.Set("Anthropic-Beta", analyticsBeta)
		header.Set("Anthropic-Version", analyticsVersion)
	} else {
		params.Set("bucket_width", "1d")
	}
	for seen := map[string]bool{"": true}; ; {
		page, err := backoff.Retry(ctx, func() ([]byte, error) { return a.get(ctx, r.path+"?"+params.Encode(), header) },
			backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(maxWait))
		if err != nil {
			return err
		}
		if pages.Len() > 0 || gjson.GetBytes(page, "data.#").Int() > 0 {
			pages.Write(page)
		}
		if pages.Len() > sheet.MaxSize {
			return errTooLarge
		}
		if !gjson.GetBytes(page, "has_more").Bool() {
			return nil
		}
		next := gjson.GetBytes(page, "next_page").String()
		if seen[next] {
			return errors.New("the API says that more pages follow, but names no new one")
		}
		seen[next] = true
		params.Set("page", next)
	}
}

func (a *API) get(ctx context.Context, path string, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(a.base, "/")+path, nil)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	request.Header = header
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the long address
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, sheet.MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > sheet.MaxSize:
		return nil, backoff.Permanent(errTooLarge)
	case response.StatusCode != http.StatusOK:
		return nil, a.refusal(response, body)
	case !gjson.ValidBytes(body) || !gjson.GetBytes(body, "data").IsArray():
		return nil, backoff.Permanent(errors.New("the answer is not a page of a report"))
	}
	return body, nil
}

func (a *API) refusal(response *http.Response, body []byte) error {
	status := response.StatusCode
	var err error = &refused{status, a.redact(gjson.GetBytes(body, "error.message").String())}
	if status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && status < http.StatusInternalServerError {
		return backoff.Permanent(err)
	}
	if seconds, parseErr := strconv.Atoi(response.Header.Get("Retry-After")); parseErr == nil && seconds >= 0 {
		return fmt.Errorf("%w (%w)", err, backoff.RetryAfter(min(seconds, int(bill.Day.Seconds()))))
	}
	return err
}
