package run

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// TraceURL is the address of a trace in another tool, with placeholders in braces. The empty one links nowhere.
type TraceURL string

// TracePlace is what a link leads to. Span is empty for a whole run.
type TracePlace struct{ Run, Span, Service string }

// placeholder leaves other braces alone, since Grafana's addresses hold JSON.
var placeholder = regexp.MustCompile(`\{\w+\}`)

// Check says what is wrong with a template.
func (t TraceURL) Check() error {
	known := []string{"{trace_id}", "{trace_uuid}", "{span_id}", "{service}"}
	for _, name := range placeholder.FindAllString(string(t), -1) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s is not one of %s", name, strings.Join(known, ", "))
		}
	}
	// A placeholder in the host does not parse, so no trace can choose where a link leads.
	if u, err := url.Parse(string(t)); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return errors.New("expected an http or https address with no login, and with placeholders only after its host")
	}
	if !strings.Contains(string(t), "{trace_id}") && !strings.Contains(string(t), "{trace_uuid}") {
		return errors.New("the address needs {trace_id} or {trace_uuid}")
	}
	return nil
}

// To fills the template in. It returns "" where there is none, or no trace.
func (t TraceURL) To(place TracePlace) string {
	const traceDigits = 32
	id := place.Run
	if t == "" || len(id) != traceDigits {
		return ""
	}
	return strings.NewReplacer(
		"{trace_id}", id,
		"{trace_uuid}", strings.Join([]string{id[:8], id[8:12], id[12:16], id[16:20], id[20:]}, "-"),
		"{span_id}", place.Span,
		"{service}", strings.ReplaceAll(url.QueryEscape(place.Service), "+", "%20"),
		// These would end the link in a mail or in Slack.
		"{", "%7B", "}", "%7D", `"`, "%22", "|", "%7C", " ", "%20",
	).Replace(string(t))
}

// Host names the other tool in a link's text.
func (t TraceURL) Host() string {
	u, err := url.Parse(string(t))
	if err != nil {
		return ""
	}
	return u.Host
}

// TracePlace is zero for a run that only the tap has seen, whose id is in no other tool.
func (r *Run) TracePlace() TracePlace {
	if r.Provisional {
		return TracePlace{}
	}
	return TracePlace{Run: r.ID, Service: r.Service}
}
