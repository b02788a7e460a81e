package price

import (
	"regexp"
	"slices"
	"strings"
)

type provider struct {
	ID         string
	Match      *matcher `json:"provider_match"`
	ModelMatch *matcher `json:"model_match"`
	Fallbacks  []string `json:"fallback_model_providers"`
	Models     []*model
}

type providers []*provider

// spellings are instrumentations' provider names that the list's own rules miss or get wrong.
var spellings = []struct {
	pattern *regexp.Regexp
	id      string
}{
	{regexp.MustCompile(`^az\.|azure`), "azure"},
	{regexp.MustCompile(`^aws|bedrock`), "aws"},
	{regexp.MustCompile(`^gcp|vertex`), "google"},
	{regexp.MustCompile(`^x[_.]?ai\b`), "x-ai"},
	{regexp.MustCompile(`^together`), "together"},
	{regexp.MustCompile(`^fireworks`), "fireworks"},
}

var (
	selfHosted  = regexp.MustCompile(`ollama|vllm|lm.?studio|llama.?cpp|sglang|local`)
	bedrockID   = regexp.MustCompile(`^([a-z-]+\.)?(anthropic|amazon|meta|mistral|cohere)\.`)
	compactDate = regexp.MustCompile(`-(20\d\d)(0[1-9]|1[0-2])([0-3]\d)\b`)
)

func (list providers) first(is func(*provider) bool) *provider {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i]
	}
	return nil
}

func (list providers) byID(id string) *provider {
	return list.first(func(p *provider) bool { return p.ID == id })
}

// canonical turns a spelling such as "openai.responses" into the list's id or, for a provider
// that is not listed, into its first word.
func (list providers) canonical(spelling string) string {
	for _, s := range spellings {
		if s.pattern.MatchString(spelling) {
			return s.id
		}
	}
	head, _, _ := strings.Cut(spelling, ".")
	if list.byID(head) != nil {
		return head
	}
	for _, text := range []string{head, spelling} {
		if p := list.first(func(p *provider) bool { return p.Match.matches(text) }); p != nil {
			return p.ID
		}
	}
	return head
}

// find returns the listing for a name in lower case, or nil.
func (list providers) find(n name) *listing {
	if selfHosted.MatchString(n.provider) {
		return nil
	}
	seller := list.byID(list.canonical(n.provider))
	if l := list.soldBy(seller, n.model); l != nil {
		return l
	}
	// These two names also stand for a protocol that other makers speak. Any other listed
	// provider has prices of its own, which the maker's must not stand in for.
	open := seller == nil || seller.ID == "openai" || seller.ID == "anthropic"

	if _, bare, ok := strings.Cut("/"+n.model, "/models/"); ok && !strings.HasPrefix(n.model, "accounts/") {
		return list.find(name{n.provider, bare})
	}
	if prefix, bare, ok := strings.Cut(n.model, "/"); ok {
		if selfHosted.MatchString(prefix) {
			return nil
		}
		if named := list.byID(list.canonical(prefix)); named != nil && (open || named == seller) {
			return list.find(name{named.ID, bare})
		}
	}
	if !open {
		return nil
	}
	return list.soldBy(list.likelySeller(n.model), n.model)
}

func (list providers) likelySeller(model string) *provider {
	if bedrockID.MatchString(model) {
		return list.byID("aws")
	}
	maker := list.first(func(p *provider) bool { return p.ModelMatch.matches(model) })
	switch {
	case maker == nil:
		// OpenAI's rule leaves out its embeddings and fine-tunes.
		return list.byID("openai")
	case strings.Contains(model, ":"):
		// A tag, as in deepseek-r1:8b, marks a copy that someone else serves.
		return nil
	}
	return maker
}

func (list providers) soldBy(seller *provider, name string) *listing {
	if seller == nil {
		return nil
	}
	for _, spelling := range []string{name, compactDate.ReplaceAllString(name, "-$1-$2-$3")} {
		for _, id := range append([]string{seller.ID}, seller.Fallbacks...) {
			for _, m := range list.byID(id).Models {
				if m.Match.matches(spelling) {
					return &listing{provider: seller, model: m, resold: id != seller.ID}
				}
			}
		}
	}
	return nil
}
