package config

import (
	"strings"
	"testing"
)

func TestBudgetsAndWatches(t *testing.T) {
	c, err := load(t, `
budgets:
  - name: Costly runs
    metric: Retry_Cost
    limit: $0.50
    notify: &ops
      - {type: slack, url: "https://hooks.slack.test/services/T0/B0/secret"}
      - {type: email, url: "smtp://mail.test", from: a@example.com, to: "Bo <b@example.com>, c@example.com"}
watches:
  - {name: Old cases, event: case_open, after: 2d, notify: *ops}
`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, trigger := range c.Triggers {
		got = append(got, trigger.Condition(), trigger.Notify[0].Label, trigger.Notify[1].Label)
	}
	const labels = "|hooks.slack.test|b@example.com, c@example.com"
	if want := "Over $0.50 of retry cost per run" + labels + "|A case open for over 2 d" + labels; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}

	const entry = "budgets:\n- name: a\n  metric: retries\n"
	for text, want := range map[string]string{
		entry:                               "line 2: limit is missing",
		entry + "  limit: 1.5":              `line 4: limit: "1.5" is not a whole number`,
		entry + "  limit: 1\n  per: always": `line 5: per: "always" is not run, task or a duration`,
		entry + "  limit: 1\n  notify:\n  - {type: webhook, url: ftp://x}":              "line 6: notify.url: it must look like",
		entry + "  limit: 1\nwatches:\n- {name: a, event: breaker_trip}":                `line 6: the name "a" is used twice`,
		"watches:\n- name: a\n  event: service_silent\n  after: 1h\n  target: get_page": "line 5: target: it does not apply to service_silent",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
