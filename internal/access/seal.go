package access

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/gorilla/securecookie"
)

// SessionLength is how long a sign-in lasts.
const SessionLength = 12 * time.Hour

// Session is what a signed-in browser holds, sealed.
type Session struct {
	User
	// ID lets a sign-out end the session on every replica. It opens nothing by itself.
	ID string
}

// Seal encrypts and signs the values of cookies, which then expire after SessionLength.
type Seal = securecookie.SecureCookie

// NewSeal derives its keys from the settings. So replicas and restarts share sessions with
// nothing stored, and a change to a token or to who has which role ends them all.
func NewSeal(tokens Tokens, oidc OIDC) *Seal {
	// The rounds slow down a viewer who would guess the editors' token from their own cookie.
	const rounds, keyLength = 50_000, 32
	settings, _ := json.Marshal([]any{tokens, oidc}) // Strings cannot fail to encode.
	keys, err := pbkdf2.Key(sha256.New, string(settings), []byte("retrylens cookies"), rounds, 2*keyLength)
	if err != nil {
		panic(err) // only for lengths other than these
	}
	return securecookie.New(keys[:keyLength], keys[keyLength:]).
		MaxAge(int(SessionLength.Seconds())).SetSerializer(securecookie.JSONEncoder{})
}
