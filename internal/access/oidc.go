package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const providerTimeout = 15 * time.Second

// OIDC holds the flags of single sign-on.
type OIDC struct {
	Issuer       string   `placeholder:"URL" help:"OpenID Connect provider that people sign in with."`
	ClientID     string   `placeholder:"ID" help:"This deployment's client at the provider."`
	ClientSecret string   `placeholder:"SECRET" help:"The client's secret, unless it is a public client."`
	Editor       []string `placeholder:"WHO" help:"Who may change things: ana@example.com, @example.com, group:NAME or *. Repeatable."`
	Viewer       []string `placeholder:"WHO" help:"Who may only look, in the same forms. Repeatable."`
	GroupsClaim  string   `placeholder:"CLAIM" help:"Claim that lists a person's groups (default: groups)."`
	Scope        []string `placeholder:"SCOPE" help:"Scope to ask for beside openid, email and profile. Repeatable."`
}

// Check says what is wrong with the flags. With none given, nothing is.
func (o *OIDC) Check() error {
	who := slices.Concat(o.Editor, o.Viewer)
	if o.Issuer == "" && o.ClientID == "" && o.ClientSecret == "" && len(who) == 0 {
		return nil
	}
	issuer, err := url.Parse(o.Issuer)
	switch {
	case o.Issuer == "" || o.ClientID == "":
		return errors.New("single sign-on needs --oidc-issuer and --oidc-client-id")
	case err != nil || issuer.Host == "" || issuer.User != nil ||
		issuer.Scheme != "https" && (issuer.Scheme != "http" || !IsLoopback(issuer.Hostname())):
		return errors.New("--oidc-issuer must look like https://login.example.com")
	case len(who) == 0:
		return errors.New("say who may sign in, with --oidc-editor or --oidc-viewer")
	}
	return checkWho(who)
}

// Provider signs people in with the authorization code flow.
type Provider struct {
	settings OIDC
	callback string
	// discovered is filled by the first sign-in, so that a provider's outage cannot stop ingest from starting.
	discovered atomic.Pointer[oidc.Provider]
}

// NewProvider returns a provider that sends people back to the URL callback.
func NewProvider(settings OIDC, callback string) *Provider {
	return &Provider{settings: settings, callback: callback}
}

// Challenge ties the provider's answer to the browser that began the sign-in, which keeps it sealed.
type Challenge struct {
	State, Nonce, Verifier string
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := p.discovered.Load()
	if provider == nil {
		var err error
		// The provider keeps this client to fetch keys with.
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout}), p.settings.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discover %s: %w", p.settings.Issuer, err)
		}
		p.discovered.Store(provider)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := provider.Claims(&offered); err != nil {
		return nil, nil, fmt.Errorf("discover %s: %w", p.settings.Issuer, err)
	}
	scopes := append([]string{oidc.ScopeOpenID, "email", "profile"}, p.settings.Scope...)
	// Some providers name groups only when asked, and others refuse a scope that they do not know.
	if p.settings.usesGroups() && slices.Contains(offered.Scopes, "groups") && !slices.Contains(scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return provider, &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.settings.ClientSecret,
		Endpoint: provider.Endpoint(), RedirectURL: p.callback, Scopes: scopes,
	}, nil
}

// Begin returns the address at which a person proves who they are.
func (p *Provider) Begin(ctx context.Context) (string, Challenge, error) {
	_, client, err := p.discover(ctx)
	if err != nil {
		return "", Challenge{}, err
	}
	c := Challenge{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return client.AuthCodeURL(c.State, oidc.Nonce(c.Nonce), oauth2.S256ChallengeOption(c.Verifier)), c, nil
}

// Finish trades the provider's code for a user, who has no role if the flags give them none.
// The caller has checked the state. The provider's tokens are not kept.
func (p *Provider) Finish(ctx context.Context, c Challenge, code string) (User, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	provider, client, err := p.discover(ctx)
	if err != nil {
		return User{}, err
	}
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(c.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its description can quote the code or the client's secret.
		return User{}, fmt.Errorf("the provider refused the code: %s", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return User{}, fmt.Errorf("trade the code: %w", err)
	}
	signed, _ := token.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: p.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return User{}, fmt.Errorf("verify the ID token: %w", err)
	}
	if !Matches(identity.Nonce, c.Nonce) {
		return User{}, errors.New("the ID token was made for another sign-in")
	}
	var claims json.RawMessage
	if err := identity.Claims(&claims); err != nil {
		return User{}, err
	}
	who := p.settings.read(claims)
	if who.email == "" || who.groups == nil && p.settings.usesGroups() {
		// Some providers keep the ID token thin. Without this answer a person can only get a lesser role.
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err == nil && info.Subject == identity.Subject && info.Claims(&claims) == nil {
			who = who.or(p.settings.read(claims))
		}
	}
	return User{Name: cmp.Or(who.email, who.username, identity.Subject), Role: p.settings.role(who)}, nil
}
