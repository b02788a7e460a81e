package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
)

// The parts of OpenAI's chat completions that the demo uses.
type (
	chatRequest struct {
		Model         string          `json:"model"`
		Messages      []message       `json:"messages"`
		Tools         []toolCall      `json:"tools,omitempty"`
		Stream        bool            `json:"stream,omitempty"`
		StreamOptions map[string]bool `json:"stream_options,omitempty"`
	}
	message struct {
		Role       string     `json:"role"`
		Content    string     `json:"content"`
		ToolCalls  []toolCall `json:"tool_calls,omitempty"`
		ToolCallID string     `json:"tool_call_id,omitempty"`
	}
	// toolCall also offers a tool, with no id and no arguments.
	toolCall struct {
		ID       string   `json:"id,omitempty"`
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments,omitempty"`
	}
	completion struct {
		ID, Model string
		Choices   []choice
		Usage     struct {
			Input   int64 `json:"prompt_tokens"`
			Output  int64 `json:"completion_tokens"`
			Details struct {
				Cached int64 `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
		}
	}
	choice struct {
		Message, Delta message
		FinishReason   string `json:"finish_reason"`
	}
)

func userMessage(text string) message { return message{Role: "user", Content: text} }

func readWhole(body io.Reader) (whole completion, err error) {
	err = json.NewDecoder(body).Decode(&whole)
	return whole, err
}

// readStream joins a stream's chunks. The scripted provider sends each tool call in one piece.
func readStream(body io.Reader) (completion, error) {
	answer := choice{Message: message{Role: "assistant"}}
	var latest completion
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		switch {
		case !isData:
			continue
		case string(data) == "[DONE]":
			latest.Choices = []choice{answer}
			return latest, nil
		}
		latest = completion{}
		if err := json.Unmarshal(data, &latest); err != nil {
			return latest, err
		}
		for _, part := range latest.Choices {
			answer.Message.Content += part.Delta.Content
			answer.Message.ToolCalls = append(answer.Message.ToolCalls, part.Delta.ToolCalls...)
			answer.FinishReason = part.FinishReason
		}
	}
	return latest, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}
