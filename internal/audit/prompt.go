package audit

import (
	"cmp"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/scope"
)

// readPrompt gathers a model unit's fingerprints from the one of its records that says most, since those of
// different senders do not compare.
func (u *unit) readPrompt() {
	read := func(n *node) {
		if n == nil {
			return
		}
		if u.prompt.Opening == "" && u.prompt.Earlier == "" {
			if prompt := dialect.ReadFingerprints(n.record.Attrs); prompt.Opening != "" || prompt.Earlier != "" {
				u.prompt = prompt
			}
		}
		u.truncated = u.truncated || n.Turn.Truncated
	}
	for n := u.leaf; n != nil; n = n.wrapper {
		if read(n); n == u.top {
			break
		}
	}
	if u.final != nil {
		read(u.final.tap)
		read(u.final.node)
	}
	u.answerHash = u.leaf.record.Attrs.First(evidence.CompletionShape, evidence.CompletionHash)
	if u.prompt.Hash == "" {
		u.readUnsplitPrompt()
	}
}

// readUnsplitPrompt makes do with a prompt that is in an unknown shape, was sent as events, or was stored by release 1.
func (u *unit) readUnsplitPrompt() {
	u.prompt = dialect.Fingerprints{Hash: u.Turn.PromptHash, Resumes: len(u.Turn.Replies) > 0}
	read := func(attrs evidence.Attrs) {
		if message := dialect.ReadFingerprints(attrs); message.Hash != "" {
			u.prompt.Complaint = message.Complaint
		}
		u.truncated = u.truncated || dialect.IsTokenLimit(attrs.Get(evidence.FinishReason))
	}
	read(u.leaf.record.Attrs)
	for _, message := range u.leaf.messages {
		read(message.record.Attrs)
	}
	for _, event := range u.leaf.record.Events {
		read(event.Attrs)
	}
}

func (u *unit) isTurn() bool { return u.Role == dialect.Model && !u.Turn.Embedding && u.call != nil }

// begins reports whether a model unit's prompt is known to start a piece of work.
func (u *unit) begins() bool { return u.prompt.Hash != "" && !u.prompt.Resumes }

// startingPoint is what a model unit shares with the one that it starts over from.
func (u *unit) startingPoint() string {
	if u.begins() {
		return cmp.Or(u.prompt.Opening, u.prompt.Hash)
	}
	return u.prompt.Hash
}

// inputTokens is 0 when no usage was reported.
func (u *unit) inputTokens() int64 {
	usage := u.Turn.Usage
	if usage == nil && u.final != nil && u.final.tap != nil {
		usage = u.final.tap.Turn.Usage
	}
	if usage == nil {
		return 0
	}
	return usage.Input
}

// sameAsker reports whether nothing shows two units to be different agents' or users'.
func sameAsker(a, b *unit) bool {
	return !differ(a.Agent, b.Agent) && !differ(a.user(), b.user())
}

func (u *unit) user() string {
	for n, level := u.leaf, 0; n != nil && level < maxAncestors; n, level = n.parent, level+1 {
		if user := scope.UserOf(n.record); user != "" {
			return user
		}
	}
	return ""
}
