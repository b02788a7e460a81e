package web

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/templates"
)

const (
	keyHeader    = "Idempotency-Key"
	replayHeader = "Idempotent-Replayed"
	longestKey   = 255
)

var errOutcomeUnknown = failf(http.StatusConflict,
	"This change was sent before and has not ended well, so it may or may not have been made. Check that, and only then send it anew.")

func isChange(c echo.Context) bool {
	return c.Request().Method != http.MethodGet && c.Request().Method != http.MethodHead && c.Path() != mcpPath
}

// outliveClient finishes a change whose client has left, as a browser does at the second click.
func outliveClient(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if isChange(c) {
			c.SetRequest(c.Request().WithContext(context.WithoutCancel(c.Request().Context())))
		}
		return next(c)
	}
}

// once makes a change that has a key a single time, and gives each repeat the first answer.
// A form's stamp is its key.
func (s *server) once(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		key := c.Request().Header.Get(keyHeader)
		if !isChange(c) || slices.Contains(publicRoutes, c.Path()) || key == "" && !isForm(c) {
			return next(c)
		}
		sent := fingerprint(c)
		if isForm(c) {
			if _, err := readForm(c); err != nil {
				return err
			}
			key += formStamp(c)
		}
		switch {
		case key == "":
			return next(c)
		case len(key) > longestKey:
			return failf(http.StatusBadRequest, "%s: the key is longer than %d bytes.", keyHeader, longestKey)
		}
		ctx, name := c.Request().Context(), fmt.Sprintf("key %q %q", author(c), key)
		claim, err := s.Store.Claim(ctx, name, "")
		if err != nil {
			return err
		}
		if !claim.Earlier.At.IsZero() {
			claim.Withdraw(ctx)
			return replay(c, sealOf(name), claim.Earlier.Answer, sent)
		}
		copied := &copyingWriter{ResponseWriter: c.Response().Writer}
		c.Response().Writer = copied
		return settle(c, claim, func() ([]byte, error) {
			if err := next(c); err != nil {
				return nil, err
			}
			first := firstAnswer{sent.sum(), c.Response().Status, c.Response().Header(), copied.body.Bytes()}
			return sealOf(name).Seal(nil, nil, store.PlainJSON(first), nil), nil //nolint:gosec // the seal draws its own nonce
		})
	}
}

// settle makes a change and closes its claim. A refusal has changed nothing. After any other failure, nobody knows.
func settle(c echo.Context, claim *store.Claim, change func() (answer []byte, err error)) (err error) {
	var answer []byte
	ctx := c.Request().Context()
	defer func() {
		if status, _ := explain(err); err != nil && status < http.StatusInternalServerError {
			claim.Withdraw(ctx)
		} else {
			claim.End(ctx, answer)
		}
	}()
	answer, err = change()
	return err
}

type firstAnswer struct {
	Request []byte
	Status  int
	Header  http.Header
	Body    []byte
}

// sealOf encrypts an answer under its key, which is not stored. It can hold a secret, or a user who is erased later.
func sealOf(name string) cipher.AEAD {
	key := sha256.Sum256([]byte("answer to " + name))
	block, _ := aes.NewCipher(key[:])              // fails only for a key of another length
	seal, _ := cipher.NewGCMWithRandomNonce(block) // and this for another cipher
	return seal
}

func replay(c echo.Context, seal cipher.AEAD, sealed []byte, sent *requestHash) error {
	var first firstAnswer
	if text, err := seal.Open(nil, nil, sealed, nil); err != nil || json.Unmarshal(text, &first) != nil {
		return errOutcomeUnknown
	}
	switch {
	case bytes.Equal(first.Request, sent.sum()):
	case isAPI(c):
		return failf(http.StatusUnprocessableEntity, "%s: this key was used for another request. Give each change its own.", keyHeader)
	default:
		return failf(http.StatusConflict, "This form was already saved, with other values. Check what that did, and send it again if you want these too.")
	}
	maps.Copy(c.Response().Header(), first.Header)
	c.Response().Header().Set(replayHeader, "true")
	c.Response().WriteHeader(first.Status)
	_, _ = c.Response().Write(first.Body) // The client may have left again.
	return nil
}

// requestHash is fed as the body is read, since an upload is never held whole.
type requestHash struct {
	hash hash.Hash
	body io.Reader
}

func fingerprint(c echo.Context) *requestHash {
	request := c.Request()
	r := &requestHash{sha256.New(), request.Body}
	fmt.Fprintln(r.hash, request.Method, request.URL.RequestURI())
	// Each sending of a multipart body has a boundary of its own.
	if strings.HasPrefix(request.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
		fmt.Fprintln(r.hash, request.ContentLength)
		return r
	}
	r.body = io.TeeReader(request.Body, r.hash)
	request.Body = io.NopCloser(r.body)
	return r
}

func (r *requestHash) sum() []byte {
	_, _ = io.Copy(io.Discard, r.body) // A body that breaks off has another sum.
	return r.hash.Sum(nil)
}

// copyingWriter keeps an answer whole, also where its client has left.
type copyingWriter struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (w *copyingWriter) Write(text []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(text)
	return w.body.Write(text)
}

func (w *copyingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// formStamp is in the address of an upload, whose body is read only once.
func formStamp(c echo.Context) string { return c.Request().Form.Get(templates.StampField) }
