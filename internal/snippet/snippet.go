// Package snippet holds the code that closes each gap in an agent's telemetry. The setup page and
// the manual show these files, and the live suite runs them.
package snippet

import (
	"embed"
	"path"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

//go:embed *.env python/*.py node/*.js golang/*.go
var files embed.FS

// Language is one that has snippets.
type Language struct {
	// ID is the value of telemetry.sdk.language.
	ID, Name          string
	folder, extension string
}

// Languages lists them, the default first.
var Languages = []Language{
	{"python", "Python", "python", ".py"},
	{"nodejs", "Node", "node", ".js"},
	{"go", "Go", "golang", ".go"},
}

// claudeCode is a program that is set up by its environment alone.
var claudeCode = Language{ID: "claude-code", Name: "Claude Code"}

// Of returns what a service is written in, given its telemetry.sdk.language and its instrumentation scopes.
func Of(id string, scopes []string) (Language, bool) {
	if slices.ContainsFunc(scopes, func(scope string) bool { return strings.Contains(scope, "claude_code") }) {
		return claudeCode, true
	}
	return LanguageOf(id)
}

// LanguageOf returns the language with an id, if it has snippets.
func LanguageOf(id string) (Language, bool) {
	at := slices.IndexFunc(Languages, func(l Language) bool { return l.ID == id })
	if at < 0 {
		return Language{}, false
	}
	return Languages[at], true
}

// Snippet is one file and what it is for.
type Snippet struct {
	File   string       `json:"file"`
	Title  string       `json:"title"`
	Note   string       `json:"note,omitempty"`
	Closes []run.Signal `json:"closes"`
	Code   string       `json:"code"`
}

// remedies are in the order in which to apply them. A file with no extension is one per language.
var remedies = []Snippet{
	{File: "export", Title: "Export every trace", Closes: []run.Signal{run.EveryTrace}},
	{
		File: "spans", Title: "Give each run a root span, and each tool call a span",
		Closes: []run.Signal{run.RootSpan, run.ToolArguments},
		Note:   "A framework's tools get their spans from its instrumentation, so wrap only the run there.",
	},
	{
		File: "model_spans", Title: "Give each model call a span", Closes: []run.Signal{run.TokenUsage},
		Note: "For OpenAI's SDK with no framework; in Node, for its versions 4 to 6. Anthropic's SDK traces itself. " +
			"A stream reports its usage only with stream_options.include_usage.",
	},
	{
		File: "http_spans", Title: "Trace each HTTP request",
		Closes: []run.Signal{run.SDKRetries, run.ToolRequests, run.RetryAfter, run.IdempotencyKeys},
		Note:   "Under LangGraph, wrap each run in a root span of your own too: without one, each request becomes a trace apart.",
	},
	{
		File: "content.env", Title: "Have the libraries record tool calls and their errors", Closes: []run.Signal{run.ToolArguments},
		Note: "Prompts then reach retrylens too, which fingerprints and drops them. Any other receiver of the traces gets them whole.",
	},
	{
		File: tapFile, Title: "Send model requests through the tap", Closes: []run.Signal{run.TokenUsage, run.CacheCounts},
		Note: "Start serve with an upstream for each, as in --tap-upstream openai=https://api.openai.com. " + tapNote,
	},
}

var frameworks = []Snippet{
	{File: "langchain_spans", Title: "LangChain and LangGraph"},
	{File: "openai_agents_spans", Title: "OpenAI Agents SDK"},
	{File: "pydantic_ai_spans", Title: "Pydantic AI"},
	{File: "llama_index_spans", Title: "LlamaIndex"},
	{File: "crewai_spans", Title: "CrewAI"},
}

// All returns the snippets for a language, and for the zero Language those that need none.
func (l Language) All() []Snippet {
	var all []Snippet
	wanted := remedies
	if l == claudeCode {
		wanted = []Snippet{{File: "claude-code.env", Title: "Turn Claude Code's traces on", Closes: []run.Signal{run.SDKRetries, run.RootSpan, run.ToolArguments}}}
	}
	for _, s := range wanted {
		if l.ID == "go" && s.File == "spans" {
			// Go's SDKs have no instrumentation, so the file wraps model calls too.
			s.Closes = slices.Concat(s.Closes, []run.Signal{run.TokenUsage, run.CacheCounts})
		}
		all = l.appendWithCode(all, s)
	}
	return all
}

// Frameworks returns the files that take the place of model_spans under a framework.
func (l Language) Frameworks() []Snippet {
	var all []Snippet
	for _, s := range frameworks {
		s.Closes = []run.Signal{run.TokenUsage, run.ToolArguments}
		all = l.appendWithCode(all, s)
	}
	return all
}

// appendWithCode appends s if the language has its file.
func (l Language) appendWithCode(all []Snippet, s Snippet) []Snippet {
	name := s.File
	if path.Ext(name) == "" {
		s.File += l.extension
		name = path.Join(l.folder, s.File)
	}
	code, err := files.ReadFile(name)
	if err != nil {
		return all
	}
	s.Code = string(code)
	return append(all, s)
}

// Closing returns the snippets that close any of the gaps.
func (l Language) Closing(gaps []run.Signal) []Snippet {
	closing := []Snippet{}
	for _, s := range l.All() {
		if slices.ContainsFunc(s.Closes, func(signal run.Signal) bool { return slices.Contains(gaps, signal) }) {
			closing = append(closing, s)
		}
	}
	return closing
}
