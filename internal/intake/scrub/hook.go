package scrub

import (
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

// framesLimit holds the 32 frames of a hook's stack, with long paths.
const framesLimit = 16 << 10

// hookMentions turns a hook's list of tool calls or tool results into the attribute that the audit reads.
func hookMentions(attr evidence.Attr) evidence.Attr {
	var mentioned transcript
	parse(attr.Value).ForEach(func(_, item gjson.Result) bool {
		id, name := item.Get("id").String(), item.Get("name").String()
		if attr.Key == evidence.HookToolCalls {
			mentioned.calls = append(mentioned.calls, toolCall{id, name, item.Get("arguments")})
		} else {
			mentioned.replies = append(mentioned.replies, toolReply{id, name, item.Get("result"), item.Get("is_error").Bool()})
		}
		return true
	})
	if attr.Key == evidence.HookToolCalls {
		return evidence.Attr{Key: evidence.ToolRequests, Value: mentioned.requests()}
	}
	return evidence.Attr{Key: evidence.ToolReplies, Value: mentioned.answers()}
}
