// Package meter reads the names and units under which Azure, AWS and Google Cloud charge for models.
package meter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/bill"
)

// Names are what a row of a cloud's bill says of its charge. Any can be empty.
type Names struct {
	// Service is such as "Foundry Models", and Product such as "Azure Deepseek Models".
	Service, Product string
	Meter            string
}

// Reading is what the names say.
type Reading struct {
	// Provider is the cloud, if the service shows it.
	Provider string
	// Name is the one under which a user can map the meter.
	Name string
	// Kind is empty for a meter that is not known. Model is also empty for one that all models share.
	Kind        bill.Kind
	Model, Tier string
	LongContext bool
	// Media marks tokens of audio, images or video, which have rates of their own.
	Media bool
	// SaysTokens is set if the name has the word.
	SaysTokens bool
	// Whole marks a service that is not split by meter, and that holds more than models.
	Whole bool
}

// services are where the clouds put models. A mixed one also holds speech, search or machines.
var services = []struct {
	pattern  *regexp.Regexp
	provider string
	mixed    bool
}{
	{regexp.MustCompile(`(?i)foundry models|azure openai`), "azure", false},
	{regexp.MustCompile(`(?i)^(amazon ?)?bedrock ?(service|foundation ?models)?$|bedrock edition`), "aws", false},
	{regexp.MustCompile(`(?i)^gemini api$|generative language`), "google", false},
	{regexp.MustCompile(`(?i)\b(claude|openai|anthropic)\b`), "", false},
	{regexp.MustCompile(`(?i)^(azure )?(cognitive services|ai services|ai foundry|foundry tools)$|^microsoft\.cognitiveservices$`), "azure", true},
	{regexp.MustCompile(`(?i)^vertex ai( model garden)?$|agent platform`), "google", true},
}

// Read reports false for a charge that is not for a model.
func Read(names Names) (Reading, bool) {
	words := split(names.Meter)
	r := readWords(words, names)
	for _, s := range services {
		if !s.pattern.MatchString(names.Service) && !s.pattern.MatchString(names.Product) {
			continue
		}
		r.Provider, r.Whole = s.provider, s.mixed && names.Meter == ""
		return r, !s.mixed || r.Whole || words.has(family) || words.has(token) || strings.Contains(strings.ToLower(names.Meter), "grounding")
	}
	// The clouds rename their services, and sell some models in marketplaces, so a meter can speak for itself.
	if r.Model != "" && names.Meter != "" && (words.has(token) || words.has(family) && strings.ContainsAny(r.Model, "0123456789")) {
		return r, true
	}
	return r, names.Service == "" && (words.has(token) && words.has(input, output, cached) || bedrockUsage.MatchString(names.Meter))
}

// bedrockUsage matches Bedrock's other usage types, in a bill that names no service.
var bedrockUsage = regexp.MustCompile(`(?i)-(guardrail|provisionedthroughput)`)

func readWords(words words, names Names) Reading {
	r := Reading{Name: names.Meter, LongContext: words.has(long) || above200k.MatchString(names.Meter), Model: words.model()}
	for _, product := range []string{names.Service, names.Product} {
		// AWS Marketplace has the model in the product, and one set of meters for all.
		if r.Model == "" && sold(product) != "" {
			r.Model, r.Name = sold(product), strings.TrimSuffix(product+": "+names.Meter, ": ")
		}
	}
	r.Model = cmp.Or(r.Model, words.shortened(names.Product))
	r.Name = cmp.Or(r.Name, names.Product, names.Service)
	switch {
	case words.has(batch):
		r.Tier = "batch"
	case words.has(flex):
		r.Tier = "flex"
	case words.has(priority):
		r.Tier = "priority"
	}
	r.SaysTokens = words.has(token)
	r.Media = slices.ContainsFunc(words, func(w word) bool { return w.role == medium && w.text != "text" && w.text != "txt" })
	switch r.Kind = words.kind(); {
	case names.Meter == "":
		r.Kind = bill.AnyTokens
	case words.has(other):
		r.Kind, r.Model = bill.NotTokens, ""
	case words.has(tuned), r.Model == "" && !shared.MatchString(names.Meter):
		r.Kind, r.Model = "", ""
	case r.Kind == "" && strings.Contains(r.Model, "embed"):
		r.Kind = bill.InputTokens
	case r.Kind == "":
		r.Model = ""
	}
	return r
}

var (
	above200k = regexp.MustCompile(`(?i)from 200,?001`)
	// shared matches AWS Marketplace's meters.
	shared = regexp.MustCompile(`(^|-)MP:`)
)

// sold returns the model of a product such as "Claude Sonnet 4.5 (Amazon Bedrock Edition)". One
// without a version, such as "Gemini API", sells many.
func sold(product string) string {
	if model := split(product).model(); strings.ContainsAny(model, "0123456789") && !strings.HasPrefix(strings.ToLower(product), "azure") ||
		strings.Contains(strings.ToLower(product), "edition") {
		return model
	}
	return ""
}

type word struct {
	text string
	role role
}

type words []word

var (
	roles = func() map[string]role {
		byWord := map[string]role{}
		for r, list := range table {
			for text := range strings.FieldsSeq(list) {
				byWord[text] = r
			}
		}
		return byWord
	}()
	compounds = strings.NewReplacer("DeepSeek", "Deepseek", "MiniMax", "Minimax", "OpenAI", "Openai", "ShortCo", "Shortco",
		"LongCo", "Longco", "LCtx", "Lctx", "1 hour", "1h", "1 Hour", "1h", "R+", "R Plus")
	// joints are where names run words together, as in Claude3.5Sonnet, mini0718 and BatchOutp.
	joints = []*regexp.Regexp{regexp.MustCompile(`([a-z])([A-Z])`), regexp.MustCompile(`([A-Za-z]{3})(\d)`), regexp.MustCompile(`(\d)([A-Z][a-z])`)}
	pieces = regexp.MustCompile(`[a-z0-9]+(\.\d[a-z0-9]*)*|>`)
	// snapshot is a date such as 0718, which telemetry spells in other ways.
	snapshot = regexp.MustCompile(`^\d{4,}$`)
)

func split(name string) (all words) {
	name = compounds.Replace(name)
	for _, joint := range joints {
		name = joint.ReplaceAllString(name, "$1 $2")
	}
	for _, text := range pieces.FindAllString(strings.ToLower(name), -1) {
		all = append(all, word{text, roles[text]})
	}
	return all
}

func (w words) index(of ...role) int {
	return slices.IndexFunc(w, func(one word) bool { return slices.Contains(of, one.role) })
}

func (w words) has(of ...role) bool { return w.index(of...) >= 0 }

// kind tests for the cache first, whose meters also say "input". The first direction counts, as in
// Google's "output token count gemini 2.5 flash short input text".
func (w words) kind() bill.Kind {
	switch i := w.index(input, output); {
	case w.has(cached) && w.has(write) && w.has(oneHour):
		return bill.CacheWrite1h
	case w.has(cached) && w.has(write):
		return bill.CacheWrite
	case w.has(cached):
		return bill.CacheRead
	case i < 0:
		return ""
	case w[i].role == output:
		return bill.OutputTokens
	}
	return bill.InputTokens
}

// model returns the words from a family's name up to the first that says something else.
func (w words) model() string {
	start := w.index(family)
	if start < 0 {
		return ""
	}
	if start > 0 && w[start].text == "codex" && gptVersion.MatchString(w[0].text) {
		return "" // it is shortened
	}
	if start > 0 && w[start-1].text == "text" {
		return "text-" + w.nameFrom(start)
	}
	return w.nameFrom(start)
}

func (w words) nameFrom(start int) string {
	var name []string
	for i := start; i < len(w); i++ {
		if w[i].text == "native" || snapshot.MatchString(w[i].text) {
			continue
		}
		if w[i].role > family && !w.namesMedium(i) {
			break
		}
		name = append(name, strings.TrimSuffix(cmp.Or(spelledOut[w[i].text], w[i].text), ".0"))
		if w[i].role == medium && i+1 < len(w) && w[i+1].text == "generation" {
			break
		}
	}
	return bill.Family(strings.Join(name, "-"))
}

// namesMedium tells "Flash Image Global Text Input" from "Flash Image Input". Only a model that
// is named for them puts out images.
func (w words) namesMedium(i int) bool {
	if w[i].role != medium {
		return false
	}
	if i+1 < len(w) && slices.Contains([]role{modelWord, medium, place}, w[i+1].role) {
		return true
	}
	return w[i].text == "image" && w.kind() == bill.OutputTokens
}

var gptVersion = regexp.MustCompile(`^[5-9](\.\d+)?$`)

// shortened completes Azure's newer names, which leave out the family: "5.4 mini" is a GPT, and
// "V4 Flash" is told by its product.
func (w words) shortened(product string) string {
	if len(w) == 0 || w[0].role != modelWord {
		return ""
	}
	makers := split(product)
	if i := makers.index(family); i >= 0 && !strings.HasPrefix(makers[i].text, "embed") && strings.ContainsAny(w[0].text, "0123456789") {
		return append(words{makers[i]}, w...).nameFrom(0)
	}
	if gptVersion.MatchString(w[0].text) {
		return append(words{{"gpt", family}}, w...).nameFrom(0)
	}
	return ""
}
