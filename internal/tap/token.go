package tap

import (
	"net/http"

	"github.com/retrylens/retrylens/internal/access"
)

// tokenHeader carries the ingest token, since Authorization belongs to the provider.
// It is never forwarded, also where it is not asked for.
const tokenHeader = "Retrylens-Token" //nolint:gosec // a header's name

// RequireToken refuses the requests that lack token, before anything is read, forwarded or recorded.
func RequireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !access.Matches(r.Header.Get(tokenHeader), token) {
			refuse(w, http.StatusUnauthorized, "send the ingest token in the header "+tokenHeader+"; nothing was forwarded")
			return
		}
		next.ServeHTTP(w, r)
	})
}
