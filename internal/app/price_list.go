package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrylens/retrylens/internal/audit/price"
)

// publishedList is where genai-prices publishes the list for its own updater.
const publishedList = "https://genai-prices.pydantic.dev/v1/prices"

// maxListSize is some twenty times the list's size.
const maxListSize = 32 << 20

// PriceUpdate is a price list that was read and checked. Source names its place, and holds no secret.
type PriceUpdate struct {
	Source string
	Text   []byte
	List   *price.List
}

// ReadPriceList reads a list from a URL or a file or, given neither, the published one.
func ReadPriceList(ctx context.Context, place string) (update PriceUpdate, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	body, source, err := openList(ctx, cmp.Or(place, publishedList))
	if update.Source = source; err == nil {
		defer body.Close()
		// An editor may have saved it with a byte order mark, or as UTF-16.
		text := transform.NewReader(body, unicode.BOMOverride(transform.Nop))
		update.Text, err = io.ReadAll(io.LimitReader(text, maxListSize+1))
	}
	if err != nil {
		return update, fmt.Errorf("read %s: %w", source, err)
	}
	if len(update.Text) > maxListSize {
		return update, fmt.Errorf("%s is larger than %d MiB", source, maxListSize>>20)
	}
	if update.List, err = price.ParseList(update.Text); err != nil {
		return update, fmt.Errorf("%s is not a price list of genai-prices: %w", source, err)
	}
	return update, nil
}

func openList(ctx context.Context, place string) (body io.ReadCloser, source string, err error) {
	if !strings.HasPrefix(place, "http://") && !strings.HasPrefix(place, "https://") {
		body, err = os.Open(place)
		return body, filepath.Base(place), err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return nil, "the URL", errors.New("it is malformed")
	}
	source = request.URL.Host + request.URL.Path
	answer, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, source, failed.Err
	} else if err != nil {
		return nil, source, err
	}
	if answer.StatusCode != http.StatusOK {
		return nil, source, errors.Join(fmt.Errorf("the server answered %s", answer.Status), answer.Body.Close())
	}
	return answer.Body, source, nil
}
