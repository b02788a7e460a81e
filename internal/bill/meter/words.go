package meter

// role is what a word of a meter's name says.
type role int

const (
	modelWord role = iota
	// family begins a model's name.
	family
	input
	output
	cached
	write
	oneHour
	batch
	flex
	priority
	long
	// medium is part of a model's name, as in gpt-image-1, or says which of its tokens these are.
	medium
	place
	token
	filler
	// other marks a charge that is not for tokens.
	other
	// tuned marks a fine-tuned model, whose name in telemetry no meter holds.
	tuned
)

// table holds the words of Azure's meters, AWS's usage types and Google's SKUs.
var table = map[role]string{
	family: "gpt o1 o3 o4 codex claude gemini gemma nova titan llama mistral mixtral ministral pixtral magistral codestral devstral voxtral " +
		"deepseek grok phi mai kimi qwen glm minimax nemotron command embed embedding embeddings jamba palmyra",
	input:    "input inp inpt prompt",
	output:   "output outp outpt ouput opt out completion response",
	cached:   "cache cached caching cchd cched ccchd cd",
	write:    "write writes wr creation",
	oneHour:  "1h 1hr 3600",
	batch:    "batch",
	flex:     "flex",
	priority: "priority pp",
	long:     "long longco lctx >",
	medium:   "text txt audio aud image img video",
	place:    "global glbl gl regional regnl rgnl dz dzone dzn datazone data zone cross",
	token:    "token tokens",
	filler: "in for per with ga count units 1k 1m 5m million standard std short shortco read thinking non online predictions paygo inference " +
		"latency context native edition bedrock amazon",
	other: "hosting hstng training trng provisioned ptu throughput reserved reservation storage grounding guardrail guardrails search " +
		"assistants interpreter session sessions rerank characters whisper dall sora imagen veo canvas reel customization",
	tuned: "ft tuned finetuned",
}

// spelledOut are abbreviations within a model's name.
var spelledOut = map[string]string{"aud": "audio", "img": "image", "rt": "realtime", "rtime": "realtime", "prvw": "preview", "mn": "mini"}
