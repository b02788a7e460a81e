// Package wire reads what model APIs say in their requests and answers: the model, ids, usage
// and errors. It keeps nothing of a prompt or a completion.
package wire

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

type format uint8

const (
	chatFormat format = iota
	responsesFormat
	anthropicFormat
	geminiFormat
)

// API is one endpoint of a model API.
type API struct {
	// Operation is its gen_ai.operation.name.
	Operation string
	suffix    string
	format    format
	// commonPath marks a path that other services use too, such as a mailer's /messages.
	commonPath bool
}

// The first suffix that fits decides. The host says nothing: gateways and local servers stand anywhere.
var apis = []API{
	{"chat", "/chat/completions", chatFormat, false},
	{"text_completion", "/completions", chatFormat, true},
	{"embeddings", "/embeddings", chatFormat, true},
	{"chat", "/responses", responsesFormat, true},
	{"chat", "/responses/compact", responsesFormat, true},
	{"chat", "/messages", anthropicFormat, true},
	{"chat", ":rawPredict", anthropicFormat, false},
	{"chat", ":streamRawPredict", anthropicFormat, false},
	{"generate_content", ":generateContent", geminiFormat, false},
	{"generate_content", ":streamGenerateContent", geminiFormat, false},
	{"embeddings", ":embedContent", geminiFormat, false},
	{"embeddings", ":batchEmbedContents", geminiFormat, false},
}

// Detect returns the API that a request may belong to, or nil. ReadRequest confirms it.
func Detect(method, path string) *API {
	if method != http.MethodPost || strings.HasSuffix(path, "/count-tokens:rawPredict") {
		return nil
	}
	path = strings.TrimSuffix(path, "/")
	for i := range apis {
		if strings.HasSuffix(path, apis[i].suffix) {
			return &apis[i]
		}
	}
	return nil
}

// Request is what a model request asks for.
type Request struct {
	Model  string
	Stream bool
}

// ReadRequest reports false when the request only shares its path with a model API.
func (a *API) ReadRequest(path string, header http.Header, body []byte) (Request, bool) {
	if encoding := header.Get("Content-Encoding"); encoding != "" {
		body = decodeAll(encoding, body)
	}
	request := Request{Stream: strings.HasPrefix(a.suffix, ":stream")}
	storedPrompt := false
	text := unsafe.String(unsafe.SliceData(body), len(body)) //nolint:gosec // Spares a copy of the prompt; none of it is kept.
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			request.Model = strings.Clone(value.Str)
		case "stream":
			request.Stream = value.Bool()
		case "prompt":
			storedPrompt = a.format == responsesFormat && value.Get("id").Exists()
		}
		return true
	})
	request.Model = strings.TrimPrefix(cmp.Or(request.Model, modelInPath(path)), "models/")
	return request, !a.commonPath || request.Model != "" || storedPrompt
}

// modelInPath finds Gemini's and Vertex's model, or Azure's deployment.
func modelInPath(path string) string {
	if _, rest, found := strings.Cut(path, "/models/"); found {
		if model, _, found := strings.Cut(rest, ":"); found {
			return model
		}
	}
	_, rest, _ := strings.Cut(path, "/openai/deployments/")
	deployment, _, _ := strings.Cut(rest, "/")
	return deployment
}

func decodeAll(encoding string, body []byte) []byte {
	decoded, err := decode(encoding, bytes.NewReader(body))
	if err != nil {
		return nil
	}
	defer func() { _ = decoded.Close() }()
	// A body that breaks off may still have named its model.
	body, _ = io.ReadAll(io.LimitReader(decoded, MaxValue))
	return body
}

var providerDomains = []struct{ domain, provider string }{
	{"api.openai.com", "openai"},
	{"api.anthropic.com", "anthropic"},
	{"generativelanguage.googleapis.com", "gcp.gemini"},
	{"aiplatform.googleapis.com", "gcp.vertex_ai"},
	{".openai.azure.com", "azure.ai.openai"},
	{".cognitiveservices.azure.com", "azure.ai.openai"},
	{".services.ai.azure.com", "azure.ai.inference"},
	{"openrouter.ai", "openrouter"},
	{"api.groq.com", "groq"},
	{"api.mistral.ai", "mistral_ai"},
	{"api.deepseek.com", "deepseek"},
	{"api.x.ai", "x_ai"},
	{"api.perplexity.ai", "perplexity"},
}

// Provider returns the gen_ai.provider.name of a well-known host, or "".
func Provider(host string) string {
	for _, known := range providerDomains {
		if strings.HasSuffix(strings.ToLower(host), known.domain) {
			return known.provider
		}
	}
	return ""
}
