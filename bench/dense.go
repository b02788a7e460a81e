package main

import (
	"fmt"
	"time"
)

// denseSpans is the size of every run of the dense load.
const denseSpans = 20

// runDense plays a run with no HTTP spans, so that all but its root are attempts: ten at a model, with
// one at a tool between each two. Every span names its conversation, and one in twenty fails.
func (a *agent) runDense() {
	root, start := a.id(), a.now
	conversation := attr{"gen_ai.conversation.id", fmt.Sprint("thread-", a.workload.seed, "-", a.ledger.Runs/3)}
	model, context := models[a.process%len(models)], 600+a.IntN(2000)
	modelFailed := false
	for step := range denseSpans - 1 {
		began, fails := a.now, a.IntN(20) == 0
		var s *span
		if step%2 == 1 {
			a.ledger.ToolAttempts++
			a.pass(150 * time.Millisecond)
			tool := tools[a.IntN(len(tools))]
			s = a.end(a.id(), root, "execute_tool "+tool.name, internalKind, began, append(a.toolAttrs(tool.name, 1e8+a.IntN(9e8), !fails), conversation)...)
		} else {
			a.ledger.ModelAttempts++
			a.pass(2 * time.Second)
			attrs := append(model.asked(), conversation)
			if context += 100 + a.IntN(500); !fails {
				attrs = append(attrs, a.answer(model, context, step == denseSpans-2)...)
			}
			s, modelFailed = a.end(a.id(), root, "chat "+model.name, clientKind, began, attrs...), fails
		}
		if fails {
			s.encoded = appendFailure(s.encoded, a.now, "ServiceUnavailable", "The server answered with status 503")
		}
	}
	s := a.end(root, nil, "invoke_agent assistant", internalKind, start,
		attr{"gen_ai.operation.name", "invoke_agent"}, attr{"gen_ai.agent.name", "assistant"}, conversation)
	if modelFailed {
		s.encoded = appendFailure(s.encoded, a.now, "ServiceUnavailable", "The server answered with status 503")
	}
}
