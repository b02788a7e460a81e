package rule_test

import "testing"

func TestAnswerReasked(t *testing.T) {
	refused := func(scope, message string) func(span) {
		return func(root span) {
			root.Child("chain", 0, 50).In(scope).Fails(message).Ask("Count", 0).Answers("three")
			root.Ask("Count", 100).Answers("3")
		}
	}
	checkExamples(t, "answer-reasked", nil, []example{
		{"names the cause", refused("app", "JSONDecodeError"), "observed: An answer of gpt-4.1 did not parse and was asked for again, once."},
		{"LangChain", refused("langchain", "1 validation error for Count"), `in langchain, use with_structured_output(..., method="json_schema"`},
		{"Vercel AI", refused("app", "No object generated: response did not match schema."), "in vercel-ai, use output: Output.object"},
		{"the token limit", refused("pydantic-ai", "Model token limit (100) exceeded"), "Raise the limit on output tokens (max_tokens in model_settings)"},
		{"a failure that is not about the answer", refused("app", "OSError: disk full"), quiet},
	})
}

func TestWorkRedone(t *testing.T) {
	checkExamples(t, "work-redone", nil, []example{
		{"Celery", func(root span) {
			for i, state := range []string{"RETRY", "SUCCESS"} {
				root.Child("run", 100*i, 100*i+50, "celery.action", "run", "messaging.message.id", "m1", "celery.state", state).Ask("Go", 100*i).Answers("Done.")
			}
		}, "the queue (celery) started the work over once. That threw away 1 paid answer. Celery runs the whole task again."},
		{"nothing was paid for", func(root span) {
			root.Child("job", 0, 50).Fails("failed").Ask("Go", 0).Fails()
			root.Ask("Go", 100).Answers("Done.")
		}, quiet},
	})
}

func TestNoProgressLoop(t *testing.T) {
	repeats := func(tool, result string, rounds int) func(span) {
		return func(root span) {
			c := root.Ask("Go", 0)
			for range rounds {
				c.Calls(tool, order, result)
			}
		}
	}
	checkExamples(t, "no-progress-loop", nil, []example{
		{"a search", repeats("search", "nothing", 6), "observed: The model called search 6 times with the same arguments"},
		{"a long poll", repeats("get_export", `{"state":"pending"}`, 5), "Wait inside the tool"},
		{"a few polls", repeats("get_export", `{"state":"pending"}`, 4), quiet},
	})
}
