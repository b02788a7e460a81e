package dialect

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/retrylens/retrylens/internal/evidence"
)

// A sender is a library, or a convention that several libraries write. Each has a file of its own.
// Several can recognise one record: LangChain's spans are also OpenInference's.
type sender struct {
	// entries are its rows in the manual's table.
	entries []entry

	// A record is the sender's if its scope's name holds one of scopes, it has one of the
	// attributes in marks, or sent accepts it.
	scopes, marks []string
	sent          func(*evidence.Record) bool
	// logs is set for a sender whose log records describe calls. The others are asked only about spans.
	logs bool

	// names hold for every record, since a converter or collector may have lost its scope.
	names names
	// prepare runs at ingest. It copies what the audit needs out of content that is about to be dropped.
	prepare func(*evidence.Record)
	// home names the run of a log record, where its trace does not. It returns nil to leave the record as it is.
	home func(*evidence.Record) []string

	// role says what a record describes, unless it leaves that to the senders after it.
	role func(*evidence.Record) (role Role, decided bool)
	// read adds what names cannot express, and overrules the senders after it.
	read func(*evidence.Record, *Facts)
	// count says what a model span's token counts include, and finds those that have no attribute of their own.
	count func(*evidence.Record, *Facts, *counts)
}

// An entry tells a user what a sender shows, what its token counts include, and how that is known.
type entry struct {
	name, shows, tokens string
	// ran is set where the real library was recorded. Of the others the source was read.
	ran bool
}

// senders runs from the particular to the general: libraries, then conventions.
var senders = []*sender{
	&own, &hooks,
	&claudeCode, &codex, &geminiCLI,
	&anthropicSDK, &bedrock, &googleGenAI, &liteLLM,
	&googleADK, &pydanticAI, &llamaIndex, &langChain, &strands, &spring, &liveKit, &crewAI, &monocle,
	&langSmith, &langfuse, &mlflow, &openInference, &vercel, &mcp, &openLLMetry, &genAI, &queues, &common,
}

// A senderSet has bit n set for senders[n].
type senderSet uint64

// mayMark holds, under a cheap hash of an attribute's name, the senders that may have it among their marks.
var mayMark [1024]senderSet

func markHash(key string) int {
	if key == "" {
		return 0
	}
	return (len(key)*31*31 + int(key[0])*31 + int(key[len(key)-1])) % len(mayMark)
}

func init() {
	for i, s := range senders {
		for _, mark := range s.marks {
			mayMark[markHash(mark)] |= 1 << i
		}
	}
}

func sendersOf(record *evidence.Record) (found senderSet) {
	var suspects senderSet
	for i := range record.Attrs {
		suspects |= mayMark[markHash(record.Attrs[i].Key)]
	}
	marked := func(key string) bool { return record.Attrs.Get(key) != "" }
	for i, s := range senders {
		if record.Kind == evidence.Log && !s.logs {
			continue
		}
		if evidence.HoldsAny(record.Origin.Scope, s.scopes) || suspects>>i&1 == 1 && slices.ContainsFunc(s.marks, marked) || s.sent != nil && s.sent(record) {
			found |= 1 << i
		}
	}
	return found
}

// generalFirst yields the senders so that the most particular has the last word.
func (set senderSet) generalFirst() iter.Seq[*sender] {
	return func(yield func(*sender) bool) {
		for set != 0 {
			last := bits.Len64(uint64(set)) - 1
			if set &^= 1 << last; !yield(senders[last]) {
				return
			}
		}
	}
}

func (set senderSet) role(record *evidence.Record) Role {
	for ; set != 0; set &= set - 1 {
		if s := senders[bits.TrailingZeros64(uint64(set))]; s.role != nil {
			if role, decided := s.role(record); decided {
				return role
			}
		}
	}
	return Other
}

func always(*evidence.Record) bool { return true }

// Prepare lets a record's senders save what the audit needs from its content, before ingest
// drops that. It only appends attributes, or empties one. It reports whether the record is a tool's.
func Prepare(record *evidence.Record) (isTool bool) {
	set := sendersOf(record)
	for s := range set.generalFirst() {
		if s.prepare != nil {
			s.prepare(record)
		}
	}
	return set.role(record) == Tool
}

// Home names the run of a log record that needs a trace made up for it, and returns nil for any other.
func Home(record *evidence.Record) (key []string) {
	for s := range sendersOf(record).generalFirst() {
		if s.home != nil && key == nil {
			key = s.home(record)
		}
	}
	return key
}

// derive sets an attribute, unless there is nothing to say or the record says it already.
func derive(record *evidence.Record, key, value string) {
	if value != "" && record.Attrs.Get(key) == "" {
		record.Attrs.Set(key, value)
	}
}
