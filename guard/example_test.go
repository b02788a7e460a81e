package guard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/retrylens/retrylens/guard"
)

// An agent's loop asks which tools to offer, dispatches the model's calls, and ends the run.
// Here the mail server never answers, so the e-mail is sent once and handed to a person.
func Example() {
	type email struct {
		Order string `json:"order"`
	}
	sendEmail := &guard.Write[email, string]{
		Name:      "send_email",
		Reference: func(e email) string { return e.Order },
		Do: func(context.Context, email) (string, error) {
			fmt.Println("(sending)")
			return "", context.DeadlineExceeded
		},
	}

	ctx, run := guard.Start(context.Background(), guard.Config{Agent: "support", Tools: []guard.Tool{sendEmail}})
	for {
		tools, err := run.Offer(ctx)
		if err != nil {
			break
		}
		// A real loop gives tools to its model, and ends when the model calls none.
		result := run.Dispatch(ctx, "call_1", tools[0], `{"order":"A-1042"}`)
		fmt.Println(result.Text)
	}
	fmt.Println(run.End(ctx, nil))
	// Output:
	// (sending)
	// send_email failed: the request timed out. It may have happened. Do not call it again; a person has to check.
	// The run was handed off: send_email may or may not have happened: the request timed out.
	// Unknown: send_email A-1042: the request timed out
	// Next: Look up send_email A-1042 in its target, and repeat it only if it is not there.
	// Next: Finish the job by hand, or tell the user that it was not done.
}

func ExampleCompleteness() {
	type invoices struct {
		Numbers []int
		guard.Completeness
	}
	list := &guard.Read[string, invoices]{
		Name:   "list_invoices",
		Policy: guard.Policy{FirstWait: time.Millisecond},
		Do: func(context.Context, string) (invoices, error) {
			return invoices{[]int{701, 702}, guard.Completeness{Total: 6, Returned: 2}}, nil
		},
	}
	_, err := list.Call(context.Background(), "C-88")
	fmt.Println(err)
	// Output: outage: it returned 2 of 6 items and no way to get the rest
}

func ExampleWrite_readBack() {
	ledger := map[string]int{}
	post := &guard.Write[string, int]{
		Name:   "post_entry",
		Policy: guard.Policy{FirstWait: time.Millisecond},
		Do: func(_ context.Context, order string) (int, error) {
			ledger[order] = 5001
			return 0, context.DeadlineExceeded
		},
		ReadBack: func(_ context.Context, order string) (int, bool, error) {
			entry, found := ledger[order]
			return entry, found, nil
		},
	}
	fmt.Println(post.Call(context.Background(), "A-1042"))
	// Output: 5001 <nil>
}

func ExampleRun_End() {
	reserve := &guard.Write[string, int]{
		Name: "reserve_stock",
		Do:   func(context.Context, string) (int, error) { return 7, nil },
		Compensate: func(_ context.Context, _ string, reservation int) error {
			fmt.Println("released reservation", reservation)
			return nil
		},
	}
	ctx, run := guard.Start(context.Background(), guard.Config{})
	_, _ = reserve.Call(ctx, "LAMP-7")
	report := run.End(ctx, guard.Fail(guard.Rejected, "the card was declined"))
	fmt.Println(report.Outcome)
	// Output:
	// released reservation 7
	// compensated
}

func ExampleResume() {
	printerUp := false
	charge := &guard.Write[string, bool]{Name: "charge", Do: func(context.Context, string) (bool, error) {
		fmt.Println("charged")
		return true, nil
	}}
	label := &guard.Read[string, string]{Name: "get_label", Do: func(context.Context, string) (string, error) {
		if !printerUp {
			return "", guard.Fail(guard.Outage, "the printer is being serviced")
		}
		return "label", nil
	}}
	ship := func(ctx context.Context, run *guard.Run) {
		_, err := charge.Call(ctx, "A-1042")
		if err == nil {
			_, err = label.Call(ctx, "A-1042")
		}
		fmt.Println(run.End(ctx, err).Outcome)
	}

	var parked guard.State
	config := guard.Config{Task: "ship-A-1042", Park: func(_ context.Context, state guard.State) error {
		parked = state // a real agent stores it as JSON
		return nil
	}}
	ship(guard.Start(context.Background(), config))
	printerUp = true
	ship(guard.Resume(context.Background(), config, parked))
	// Output:
	// charged
	// parked
	// completed
}

func ExampleErrorResult() {
	err := guard.Fail(guard.InvalidInput, "crm.internal wants the date as YYYY-MM-DD")
	mcp, _ := json.Marshal(guard.ErrorResult("book_visit", err))
	fmt.Println(string(mcp))
	// Output: {"content":[{"text":"book_visit failed: [removed] wants the date as YYYY-MM-DD. Correct the arguments and call it again.","type":"text"}],"isError":true}
}

func ExampleTransport() {
	statuses := make(chan int, 2)
	statuses <- http.StatusServiceUnavailable
	statuses <- http.StatusOK
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(<-statuses) }))
	defer server.Close()

	client := &http.Client{Transport: &guard.Transport{Name: "crm", Policy: guard.Policy{FirstWait: time.Millisecond}}}
	request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, server.URL, nil)
	response, err := client.Do(request)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 200 OK
}
