// Package access decides who a request is from and what they may do.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/netip"
	"strings"
)

// Role says what a user may do. The zero Role may do nothing.
type Role string

// A viewer reads everything and changes nothing.
const (
	Viewer Role = "viewer"
	Editor Role = "editor"
)

// User is whom a request is from. Name is what their changes are recorded under.
type User struct {
	Name string
	Role Role
}

// Tokens are the shared secrets of the pages and the API. An empty one admits nobody.
type Tokens struct {
	Editor, Viewer string
}

// Holder returns the user of a token. Anyone can type any name, so it is marked as unproven.
func (t Tokens) Holder(token, name string) User {
	user := User{Name: "token"}
	if name != "" {
		user.Name = name + " (token)"
	}
	switch {
	case Matches(token, t.Editor):
		user.Role = Editor
	case Matches(token, t.Viewer):
		user.Role = Viewer
	}
	return user
}

// Matches compares in constant time. Nothing matches an empty secret.
func Matches(sent, secret string) bool {
	// Comparing hashes hides the secret's length too.
	got, want := sha256.Sum256([]byte(sent)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && secret != ""
}

// Bearer returns the token of an Authorization header, or "" if it has another scheme.
func Bearer(header string) string {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// IsLoopback reports whether a host name or address can only mean this machine. It asks no resolver.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
