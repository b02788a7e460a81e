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
	"github.com/retrylens/retrylens/internal/bill/export"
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
	// limit is the most daily buckets that a page can have.
	limit   int
	groupBy []string
}

// OpenAI returns the admin API at base, such as https://api.openai.com.
func OpenAI(base, key string) *API {
	return &API{
		name: "OpenAI", base: base, redact: hiding(key),
		authorize: func(h http.Header) { h.Set("Authorization", "Bearer "+key) },
		window: func(p bill.Period) url.Values {
			return url.Values{"start_time": {strconv.FormatInt(p.From.Unix(), 10)}, "end_time": {strconv.FormatInt(p.To.Unix(), 10)}}
		},
		reports: []report{
			{"usage", "/v1/organization/usage/completions", 31, []string{"project_id", "api_key_id", "model", "batch", "service_tier"}},
			{"embeddings", "/v1/organization/usage/embeddings", 31, []string{"project_id", "api_key_id", "model"}},
			{"costs", "/v1/organization/costs", 180, []string{"project_id", "api_key_id", "line_item"}},
		},
	}
}

// Anthropic returns the admin API at base, such as https://api.anthropic.com.
func Anthropic(base, key string) *API {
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
			{"usage", "/v1/organizations/usage_report/messages", 31, []string{"workspace_id", "api_key_id", "model", "service_tier", "context_window"}},
			{"costs", "/v1/organizations/cost_report", 31, []string{"workspace_id", "description"}},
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

// fetch returns all pages of a report, one after the other, as package export reads them.
func (a *API) fetch(ctx context.Context, r report, period bill.Period) ([]byte, error) {
	params := url.Values{"bucket_width": {"1d"}, "limit": {strconv.Itoa(r.limit)}, "group_by[]": r.groupBy}
	maps.Copy(params, a.window(period))
	var pages bytes.Buffer
	for seen := map[string]bool{"": true}; ; {
		page, err := backoff.Retry(ctx, func() ([]byte, error) { return a.get(ctx, r.path+"?"+params.Encode()) },
			backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(maxWait))
		if err != nil {
			return nil, err
		}
		if pages.Write(page); pages.Len() > export.MaxSize {
			return nil, export.ErrTooLarge
		}
		if !gjson.GetBytes(page, "has_more").Bool() {
			return pages.Bytes(), nil
		}
		next := gjson.GetBytes(page, "next_page").String()
		if seen[next] {
			return nil, errors.New("the API says that more pages follow, but names no new one")
		}
		seen[next] = true
		params.Set("page", next)
	}
}

func (a *API) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(a.base, "/")+path, nil)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	a.authorize(request.Header)
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the long address
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, export.MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > export.MaxSize:
		return nil, backoff.Permanent(export.ErrTooLarge)
	case response.StatusCode != http.StatusOK:
		return nil, a.refusal(response, body)
	case !gjson.ValidBytes(body) || !gjson.GetBytes(body, "data").IsArray():
		return nil, backoff.Permanent(errors.New("the answer is not a page of a report"))
	}
	return body, nil
}

func (a *API) refusal(response *http.Response, body []byte) error {
	status := response.StatusCode
	err := errors.New(strings.TrimSpace(fmt.Sprintf("%d %s. %.300s",
		status, http.StatusText(status), a.redact(gjson.GetBytes(body, "error.message").String()))))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return backoff.Permanent(fmt.Errorf("%w (the key must be an admin key, not a project's)", err))
	case status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && status < http.StatusInternalServerError:
		return backoff.Permanent(err)
	}
	if seconds, parseErr := strconv.Atoi(response.Header.Get("Retry-After")); parseErr == nil && seconds >= 0 {
		return fmt.Errorf("%w (%w)", err, backoff.RetryAfter(min(seconds, int(bill.Day.Seconds()))))
	}
	return err
}
