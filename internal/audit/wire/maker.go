package wire

import "strings"

// Maker says whose conventions an API follows, such as the shape of its errors.
type Maker uint8

// The makers. Most other providers follow OpenAI, and so do Google's interactions.
const (
	OpenAI Maker = iota
	Anthropic
	Google
	Bedrock
)

// Maker is OpenAI for a nil API.
func (a *API) Maker() Maker {
	switch {
	case a == nil:
		return OpenAI
	case a.suffix == "/messages", strings.HasSuffix(a.suffix, "awPredict"):
		return Anthropic
	case strings.HasPrefix(a.suffix, ":"):
		return Google
	case bySuffix(bedrockAPIs, a.suffix) != nil:
		return Bedrock
	}
	return OpenAI
}
