package meter

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	const azure, bedrock, vertex = "Foundry Models||", "AmazonBedrock||", "Vertex AI||"
	const claude = "4a1b2c|Claude Sonnet 4.5 (Amazon Bedrock Edition)|"
	for names, want := range map[string]string{
		azure + "GPT 5 Chat Inpt Glbl 1M Tokens":                         "gpt-5-chat input",
		azure + "gpt-4o-mini-0718-Outp-glbl Tokens":                      "gpt-4o-mini output",
		azure + "gpt 4o mini0718 BatchOutp DataZone Tokens":              "gpt-4o-mini output batch",
		azure + "gpt 4.1 cached Inp Data Zone Tokens":                    "gpt-4.1 cache_read",
		azure + "5.4 mini pp cd Inp Gl 1M Tokens":                        "gpt-5.4-mini cache_read priority",
		azure + "5.4 longco opt Dz 1M Tokens":                            "gpt-5.4 output long",
		azure + "6-luna ShortCo Opt Std Gl 1M Tokens":                    "gpt-6-luna output",
		azure + "o4-mini 0416 Inp glbl Tokens":                           "o4-mini input",
		azure + "gpt-4o-aud-1217 Outp glbl Tokens":                       "gpt-4o-audio output",
		azure + "text-embedding-3-small-glbl Tokens":                     "text-embedding-3-small input",
		azure + "FW Kimi K2.6 Inp DZ Tokens":                             "kimi-k2.6 input",
		azure + "Provisioned Managed Global Unit":                        "other",
		azure + "gpt-4.1-ft hosting regional Unit":                       "other",
		azure + "gpt 4o mini dev ft cchd inpt glbl Tokens":               "",
		azure + "Zephyr Inp glbl Tokens":                                 "",
		"Foundry Models|Azure Deepseek Models|V4 Flash cached DZ Tokens": "deepseek-v4-flash cache_read",
		"Foundry Models|Azure OpenAI GPT5|5.1 codex mini inp Gl Tokens":  "gpt-5.1-codex-mini input",
		"Cognitive Services|Azure OpenAI|gpt-35-turbo-0125 Input Tokens": "gpt-35-turbo input",
		"SaaS|Claude Opus 4.5|paygo-inference-output-tokens":             "claude-opus-4-5 output",
		"Cognitive Services|Speech|S1 Speech To Text":                    "left out",
		"Azure Cognitive Search||Agentic Retrieval Planning 1M Tokens":   "left out",
		"A New Name||GPT 5 Mini Inpt Glbl 1M Tokens":                     "gpt-5-mini input",
		"Bandwidth||5 GB Data Transfer Out":                              "left out",
		"AWS Systems Manager||Run Command output":                        "left out",
		"SaaS|Some Vendor|prompt_tokens_1k":                              "left out",

		bedrock + "USE1-Claude3.5Sonnet-input-tokens":                       "claude-3-5-sonnet input",
		bedrock + "USE1-Nova2.0Lite-input-tokens-cross-region-global-batch": "nova-2-lite input batch",
		bedrock + "EUC1-NovaPro-cache-read-input-token-count":               "nova-pro cache_read",
		bedrock + "USW2-Llama3-3-70B-output-tokens":                         "llama-3-3-70b output",
		bedrock + "USE1-TitanEmbeddingV2-Text-input-tokens":                 "titan-embedding-v2 input",
		bedrock + "USE1-Guardrail-ContentPolicyUnitsConsumed":               "other",
		claude + "USE1-MP:USE1_InputTokenCount_Global-Units":                "claude-sonnet-4-5 input",
		claude + "USE1-MP:USE1_CacheWrite1hInputTokenCount-Units":           "claude-sonnet-4-5 cache_write_1h",
		claude + "USE1-MP:USE1_cache_write_tokens_1h_standard-Units":        "claude-sonnet-4-5 cache_write_1h",
		claude + "USE1-MP:USE1_OutputTokenCount_LCtx-Units":                 "claude-sonnet-4-5 output long",
		"Claude 3 Haiku ( Bedrock Edition)||":                               "claude-3-haiku tokens",
		"||USE1-MP:USE1_OutputTokenCount-Units":                             "output",
		"||USE1-SomeNewModel9-input-tokens":                                 "",
		"AmazonBedrockAgentCore||USE1-Runtime:Consumption-based:vCPU":       "left out",
		"AmazonCognito||USE1-CognitoUserPoolsM2MTokenOp":                    "left out",
		"||USE1-DataTransfer-Out-Bytes":                                     "left out",

		vertex + "Gemini 2.5 Flash GA Thinking Text Output - Predictions":                                "gemini-2.5-flash output",
		vertex + "Gemini 3.0 Pro Text Input Caching (Long)":                                              "gemini-3-pro cache_read long",
		vertex + "Gemini 3.5 Flash Lite Global Text Input - Batch Predictions":                           "gemini-3.5-flash-lite input batch",
		vertex + "Gemini 2.5 Flash Image Input - Predictions":                                            "gemini-2.5-flash input",
		vertex + "Gemini 3.1 Flash Lite Image Global Text Input - Predictions":                           "gemini-3.1-flash-lite-image input",
		vertex + "LLM Grounding with Google Search tool - Predictions":                                   "other",
		vertex + "Vertex AI: Online/Batch Prediction N1 Predefined Instance Core running in Americas":    "left out",
		"Gemini API||Generate content output token count gemini 2.5 flash short input text":              "gemini-2.5-flash output",
		"Gemini API||Generate content cached input token count gemini 3 flash text flex":                 "gemini-3-flash cache_read flex",
		"Gemini API||Generate_content image output token count for Gemini 3 Pro Image":                   "gemini-3-pro-image output",
		"Claude Sonnet 4.6||Claude Sonnet 4.6 — Input Tokens — global — Context Window Size from 0 to 2": "claude-sonnet-4-6 input",
		"Vertex AI Search||Search API Request Count":                                                     "left out",
	} {
		parts := strings.Split(names, "|")
		r, kept := Read(Names{parts[0], parts[1], parts[2]})
		got := strings.Join(strings.Fields(r.Model+" "+string(r.Kind)+" "+r.Tier), " ")
		if r.LongContext {
			got += " long"
		}
		if !kept {
			got = "left out"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestOnlyAnExplicitUnitCounts(t *testing.T) {
	for cell, want := range map[string]int64{
		"1K": 1e3, "1M": 1e6, "10K": 1e4, "1K tokens": 1e3, "1,000,000 Tokens": 1e6, "1000 Units": 1e3, "Tokens": 1,
		"Units": 0, "1": 0, "1 Hour": 0, "count": 0, "": 0,
	} {
		if got := Unit(cell); got != want {
			t.Errorf("the unit %q is %d, want %d", cell, got, want)
		}
	}
	for name, want := range map[string]int64{
		"5.4 opt Gl 1M Tokens": 1e6, "AWS Marketplace software usage|us-east-1|Million Input Tokens": 1e6, "$0.003 per 1K input tokens": 1e3,
		"gpt 4o 1120 Inp glbl Tokens": 0, "Context Window Size from 0 to 200000 Tokens": 0,
	} {
		if got := UnitIn(name); got != want {
			t.Errorf("the unit in %q is %d, want %d", name, got, want)
		}
	}
}
