package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// retryCountHeader is how OpenAI's and Anthropic's SDKs number their retries, from 0.
const retryCountHeader = "X-Stainless-Retry-Count"

// sdk stands in for openai-go, which takes minutes to compile, and retries as that does.
type sdk struct {
	client   *http.Client
	url, key string
	retries  int
}

func (s sdk) complete(ctx context.Context, request chatRequest) (completion, error) {
	body, _ := json.Marshal(request) // strings always encode
	response, err := s.send(ctx, body)
	if err != nil {
		return completion{}, err
	}
	defer response.Body.Close()
	if err := checkStatus(response); err != nil {
		return completion{}, err
	}
	if request.Stream {
		return readStream(response.Body)
	}
	return readWhole(response.Body)
}

// send retries until an answer begins. One that then breaks off is not retried.
func (s sdk) send(ctx context.Context, body []byte) (*http.Response, error) {
	for retries := 0; ; retries++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/chat/completions", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+s.key)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(retryCountHeader, strconv.Itoa(retries))
		response, err := s.client.Do(request)
		if retries == s.retries || err == nil && !worthRetrying(response.StatusCode) {
			return response, err
		}
		var header http.Header
		if err == nil {
			header = response.Header
			_ = response.Body.Close()
		}
		select {
		case <-time.After(pause(retries, header)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func worthRetrying(status int) bool {
	return status >= http.StatusInternalServerError ||
		slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, status)
}

// pause is what Retry-After asks for, else half a second that doubles, less up to a quarter.
func pause(retries int, answer http.Header) time.Duration {
	if asked, err := time.ParseDuration(answer.Get("Retry-After") + "s"); err == nil {
		return asked
	}
	full := 500 * time.Millisecond << min(retries, 4)
	return full - rand.N(full/4)
}
