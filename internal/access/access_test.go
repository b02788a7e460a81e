package access

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRoles(t *testing.T) {
	settings := OIDC{Editor: []string{"kim@example.com", "group:sre"}, Viewer: []string{" @Example.com"}}
	for claims, want := range map[string]Role{
		`{"email":"KIM@example.com","email_verified":true}`:                 Editor,
		`{"email":"kim@example.com","email_verified":"true"}`:               Editor,
		`{"email":"bo@example.com","email_verified":true}`:                  Viewer,
		`{"email":"\u212aim@example.com","email_verified":true}`:            Viewer,
		`{"groups":["x","sre"]}`:                                            Editor,
		`{"groups":"sre"}`:                                                  Editor,
		`{"email":"kim@example.com"}`:                                       "",
		`{"email":"kim@example.com","email_verified":false}`:                "",
		`{"email":"bo@notexample.com","email_verified":true}`:               "",
		`{"email":"bo@example.com@other.test","email_verified":true}`:       "",
		`{"preferred_username":"kim@example.com","groups":["SRE","sre-x"]}`: "",
		`{"groups":["kim@example.com"]}`:                                    "",
	} {
		if got := settings.role(settings.read([]byte(claims))); got != want {
			t.Errorf("%s: %q, want %q", claims, got, want)
		}
	}
	for claim, claims := range map[string]string{
		"realm_access.roles": `{"realm_access":{"roles":["sre"]}}`, "https://example.com/teams": `{"https://example.com/teams":["sre"]}`,
	} {
		if settings.GroupsClaim = claim; settings.role(settings.read([]byte(claims))) != Editor {
			t.Errorf("the groups in %s are not read", claim)
		}
	}
}

func TestTriesRunOutAndComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries Tries
		for i := range mostTries {
			if wait := tries.Try(fmt.Sprint("2001:db8::", i+1), "wrong", false); wait != 0 {
				t.Fatalf("try %d waits %v", i+1, wait)
			}
		}
		time.Sleep(time.Minute)
		if wait := tries.Try("2001:db8::ffff", "right", true); wait != triesWindow-time.Minute {
			t.Errorf("the same network waits %v", wait)
		}
		if wait := tries.Try("2001:db8:1::1", "wrong", false); wait != 0 {
			t.Errorf("another network waits %v", wait)
		}
		time.Sleep(triesWindow + time.Second)
		if wait := tries.Try("2001:db8::1", "right", true); wait != 0 || len(tries.clients) != 0 {
			t.Errorf("after the window: wait %v, %d clients kept", wait, len(tries.clients))
		}
	})
}

func TestOneStaleTokenLocksNobodyOut(t *testing.T) {
	tries := Tries{IgnoreRepeats: true}
	for range 3 * mostTries {
		tries.Try("192.0.2.1", "old", false)
	}
	if tries.Try("192.0.2.1", "right", true) != 0 {
		t.Error("a repeated token used the tries up")
	}
	for i := range mostTries {
		tries.Try("::ffff:192.0.2.1", fmt.Sprint(i), false)
	}
	if tries.Try("192.0.2.1", "right", true) == 0 {
		t.Error("different tokens did not")
	}
}

func TestTriesHoldBoundedMemory(t *testing.T) {
	var tries Tries
	var wait time.Duration
	for i := range mostClients + 2*mostTries {
		wait = tries.Try(fmt.Sprintf("2001:db8:%x::1", i), "wrong", false)
	}
	if len(tries.clients) > mostClients+1 || wait == 0 {
		t.Errorf("%d clients kept, and the last waits %v", len(tries.clients), wait)
	}
}

func TestSeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, sso := Tokens{Editor: "one"}, OIDC{Editor: []string{"*"}}
		sent := Session{User{"ana@example.com", Editor}, "id"}
		cookie, err := NewSeal(tokens, sso).Encode("session", sent)
		if err != nil || strings.Contains(cookie, "ana") {
			t.Fatal(cookie, err)
		}
		opens := func(seal *Seal, name string) bool {
			var got Session
			return seal.Decode(name, cookie, &got) == nil && got == sent
		}
		replica := NewSeal(tokens, sso)
		if !opens(replica, "session") {
			t.Error("a replica cannot open the session")
		}
		if opens(replica, "other") || opens(NewSeal(Tokens{Editor: "two"}, sso), "session") || opens(NewSeal(tokens, OIDC{Viewer: sso.Editor}), "session") {
			t.Error("it opens as another cookie, under another token or with other roles")
		}
		if time.Sleep(SessionLength + time.Minute); opens(replica, "session") {
			t.Error("it does not expire")
		}
	})
}
