package run

// Library names code that retries. Agents can name others in retrylens.layer.library.
type Library string

// The libraries that the audit recognises by itself.
const (
	OpenAISDK     Library = "openai"
	AnthropicSDK  Library = "anthropic"
	VercelAI      Library = "vercel-ai"
	LangChain     Library = "langchain"
	LangGraph     Library = "langgraph"
	Tenacity      Library = "tenacity"
	Urllib3       Library = "urllib3"
	Botocore      Library = "botocore"
	RetryableHTTP Library = "go-retryablehttp"
	AWSSDK        Library = "aws-sdk"
	GoogleGenAI   Library = "google-genai"
	Codex         Library = "codex"
	GeminiCLI     Library = "gemini-cli"
	LiteLLM       Library = "litellm"
	SpringAI      Library = "spring-ai"
	ClaudeCode    Library = "claude-code"
	PydanticAI    Library = "pydantic-ai"
	Instructor    Library = "instructor"
	OpenAIAgents  Library = "openai-agents"
	Celery        Library = "celery"
	BullMQ        Library = "bullmq"
	Temporal      Library = "temporal"
	SQS           Library = "sqs"
)
