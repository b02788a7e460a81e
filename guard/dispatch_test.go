package guard_test

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

func TestModelsRepeatsAreNotSentAndSpendTheBudget(t *testing.T) {
	inShop(t, nil, func(s *shop) {
		ctx, run := s.start(guard.Config{Tools: []guard.Tool{s.getOrder()}, Budget: guard.Budget{Retries: 2}})
		for i, arguments := range []string{`{"order":"A-0"}`, `{ "order": "A-0" }`, `{"order":"A-0"}`, `{"order":"A-0"}`} {
			result := run.Dispatch(ctx, fmt.Sprint(i), "get_order", arguments)
			if stopped := errors.Is(run.Err(), guard.ErrBudgetSpent); !result.IsError || stopped != (i == 3) {
				s.Errorf("call %d: %+v, Err() = %v", i+1, result, run.Err())
			}
		}
		s.expect("GET /orders", 1, 0)
	})
}

func TestPollsAreFreeAndAWriteRenewsARefusedRead(t *testing.T) {
	inShop(t, faults{"GET /orders": {scripted.Status(404)}}, func(s *shop) {
		tool := s.getOrder()
		ctx, run := s.start(guard.Config{Budget: guard.Budget{Retries: 1}})
		_, _ = tool.Call(ctx, a1)
		_, _ = s.add("orders").Call(ctx, a1)
		for range 5 {
			_, err := tool.Call(ctx, a1)
			s.expectClass(err, "")
		}
		s.expect("GET /orders", 6, 0)
		s.expectEnd(ctx, run, nil, guard.Completed)
	})
}

func TestAFewCorrectionsAreAllowed(t *testing.T) {
	inShop(t, faults{"GET /orders": {{Status: 422, Message: "An order number starts with A-."}}}, func(s *shop) {
		ctx, run := s.start(guard.Config{Tools: []guard.Tool{s.getOrder()}, Budget: guard.Budget{Corrections: 6}})
		for _, c := range [][3]string{
			{"get_order", `{"order":`, "the arguments are not valid: unexpected EOF"},
			{"get_order", `{"order":"A-1"}}`, "more text follows"},
			{"get_order", `{"order":1}`, "order must be of type string, not number"},
			{"get_order", `{"number":"A-1"}`, `unknown field "number"`},
			{"find_order", `{}`, "there is no such tool; the tools are: get_order"},
			{"get_order", `{"order":"1"}`, "An order number starts with A-. Correct the arguments"},
			{"get_order", `{`, "the run has used up its retries"},
		} {
			s.expectClass(run.Err(), "")
			if result := run.Dispatch(ctx, "1", c[0], c[1]); !result.IsError || !strings.Contains(result.Text, c[2]) {
				s.Errorf("%s %s: %+v, want %q", c[0], c[1], result, c[2])
			}
		}
		s.expect("GET /orders", 1, 0)
		s.expectEnd(ctx, run, nil, guard.HandedOff)
	})
}

func TestErrorsForTheModelHoldNoInsides(t *testing.T) {
	for reason, want := range map[string]string{
		"cannot reach postgres://crm:hunter2@db.internal:5432/crm now":    "cannot reach [removed] now",
		"key sk-proj-abcdefgh12345678 is revoked":                         "key [removed] is revoked",
		"sent Authorization: Bearer abc.def.ghi, password=hunter2":        "sent [removed], [removed]",
		`open /srv/app/config.yaml or C:\app\config.yaml`:                 "open [removed] or [removed]",
		"no route to 10.0.3.7:8080, db-3.prod.internal or redis:6379":     "no route to [removed], [removed] or [removed]",
		"tier is null\n\tat shop.Mapper.toJson(Mapper.java:88)":           "tier is null",
		"boom\nTraceback (most recent call last):\n  File \"a.py\"":       "boom",
		"nil map\n\ngoroutine 7 [running]:\nmain.f()":                     "nil map",
		"ana@example.com has no order of 3/4/2026 at 10:30 for 89.00 EUR": "ana@example.com has no order of 3/4/2026 at 10:30 for 89.00 EUR",
	} {
		if got := guard.ErrorResult("t", guard.Fail(guard.Rejected, reason)).Text; !strings.HasPrefix(got, "t failed: "+want+". This is") {
			t.Errorf("%q\n gave %q\n want %q", reason, got, want)
		}
	}
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("crm.corp refused")}
	for _, err := range []error{refused, errors.New("crm is on fire")} {
		if got := guard.ErrorResult("t", err).Text; strings.Contains(got, "crm") {
			t.Errorf("an error's own text reached the model: %q", got)
		}
	}
}

func TestImportsNothingOfTheServer(t *testing.T) {
	list, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if .Module}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(list)) {
		allowed := path == "github.com/retrylens/retrylens/guard"
		for _, prefix := range []string{
			"github.com/cenkalti/backoff/", "github.com/sony/gobreaker/", "github.com/tidwall/",
			"go.opentelemetry.io/otel", "go.opentelemetry.io/auto/", "github.com/go-logr/", "github.com/cespare/xxhash/",
		} {
			allowed = allowed || strings.HasPrefix(path, prefix)
		}
		if !allowed {
			t.Errorf("guard imports %s", path)
		}
	}
}
