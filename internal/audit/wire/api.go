// Package wire reads what model APIs say in their requests and answers: the model, ids, usage
// and errors. It keeps nothing of a prompt or a completion.
package wire

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// API is one endpoint of a model API.
type API struct {
	// Operation is its gen_ai.operation.name.
	Operation string
	// Fetch marks a request that runs no model, and asks for an answer that an earlier one began.
	Fetch  bool
	suffix string
	// commonPath marks a path that other services use too, such as a mailer's /messages.
	commonPath bool
}

// The first suffix that fits decides. The host says nothing: gateways and local servers stand anywhere.
var apis = []API{
	{Operation: "chat", suffix: "/chat/completions"},
	{Operation: "text_completion", suffix: "/completions", commonPath: true},
	{Operation: "embeddings", suffix: "/embeddings", commonPath: true},
	{Operation: "chat", suffix: "/responses", commonPath: true},
	{Operation: "chat", suffix: "/responses/compact", commonPath: true},
	{Operation: "chat", suffix: "/decisions", commonPath: true},
	{Operation: "generate_content", suffix: "/images/generations"},
	{Operation: "chat", suffix: "/messages", commonPath: true},
	{Operation: "chat", suffix: ":rawPredict"},
	{Operation: "chat", suffix: ":streamRawPredict"},
	{Operation: "generate_content", suffix: ":generateContent"},
	{Operation: "generate_content", suffix: ":streamGenerateContent"},
	{Operation: "generate_content", suffix: "/v1beta/interactions"},
	{Operation: "generate_content", suffix: "/interactions", commonPath: true},
	{Operation: "embeddings", suffix: ":embedContent"},
	{Operation: "embeddings", suffix: ":batchEmbedContents"},
}

// Bedrock's paths are /model/ID/ and one of these.
var bedrockAPIs = []API{
	{Operation: "chat", suffix: "/converse"},
	{Operation: "chat", suffix: "/converse-stream"},
	{Operation: "chat", suffix: "/invoke"},
	{Operation: "chat", suffix: "/invoke-with-response-stream"},
}

var (
	fetchAPI     = API{Operation: "chat", Fetch: true}
	storedAnswer = regexp.MustCompile(`(/responses/resp_|/v1beta/interactions/)[^/:]+$`)
)

// Detect returns the API that a request may belong to, or nil. ReadRequest confirms it.
func Detect(method, path string) *API {
	path = strings.TrimSuffix(path, "/")
	if method == http.MethodGet && storedAnswer.MatchString(path) {
		return &fetchAPI
	}
	if method != http.MethodPost || strings.HasSuffix(path, "/count-tokens:rawPredict") {
		return nil
	}
	if api := bySuffix(apis, path); api != nil || !strings.Contains(path, "/model/") {
		return api
	}
	return bySuffix(bedrockAPIs, path)
}

func bySuffix(among []API, path string) *API {
	for i := range among {
		if strings.HasSuffix(path, among[i].suffix) {
			return &among[i]
		}
	}
	return nil
}

// Request is what a model request asks for.
type Request struct {
	Model  string
	Stream bool
	// HasPrompt is set when the body has a field in which a model API takes its prompt.
	HasPrompt bool
}

// ReadRequest reports false when the request only shares its path with a model API.
func (a *API) ReadRequest(path string, header http.Header, body []byte) (Request, bool) {
	if encoding := header.Get("Content-Encoding"); encoding != "" {
		body = decodeAll(encoding, body)
	}
	request := Request{Stream: strings.Contains(a.suffix, "stream")}
	storedPrompt := false
	text := unsafe.String(unsafe.SliceData(body), len(body)) //nolint:gosec // Spares a copy of the prompt; none of it is kept.
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			request.Model = strings.Clone(value.Str)
		case "stream":
			request.Stream = value.Bool()
		case "messages", "input":
			request.HasPrompt = true
		case "prompt":
			storedPrompt = strings.HasPrefix(a.suffix, "/responses") && value.Get("id").Exists()
		}
		return true
	})
	request.Model = strings.TrimPrefix(cmp.Or(request.Model, ModelInPath(path)), "models/")
	return request, !a.Fetch && (!a.commonPath || request.Model != "" || storedPrompt)
}

// ModelInPath finds Gemini's, Vertex's and Bedrock's model, or Azure's deployment.
func ModelInPath(path string) string {
	if _, rest, found := strings.Cut(path, "/model/"); found {
		if unescaped, err := url.PathUnescape(rest); err == nil {
			rest = unescaped
		}
		// An ARN ends with the id of its model or inference profile.
		if parts := strings.Split(strings.TrimSuffix(rest, "/"), "/"); len(parts) > 1 {
			return parts[len(parts)-2]
		}
	}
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
	if host = strings.ToLower(host); strings.HasPrefix(host, "bedrock") && strings.HasSuffix(host, ".amazonaws.com") {
		return "aws.bedrock"
	}
	for _, known := range providerDomains {
		if strings.HasSuffix(host, known.domain) {
			return known.provider
		}
	}
	return ""
}
