package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const groupPrefix = "group:"

// person is what a provider says of someone. The email is empty unless the provider verified it.
type person struct {
	email, username string
	groups          []string
}

func (o *OIDC) read(claims []byte) person {
	p := person{username: gjson.GetBytes(claims, "preferred_username").String()}
	if gjson.GetBytes(claims, "email_verified").Bool() {
		p.email = gjson.GetBytes(claims, "email").String()
	}
	// A claim's dots are part of its name, as in a URL, or a path, as in realm_access.roles.
	name := cmp.Or(o.GroupsClaim, "groups")
	for _, groups := range gjson.GetManyBytes(claims, gjson.Escape(name), name) {
		for _, group := range groups.Array() {
			p.groups = append(p.groups, group.String())
		}
	}
	return p
}

func (p person) or(other person) person {
	return person{cmp.Or(p.email, other.email), cmp.Or(p.username, other.username), append(p.groups, other.groups...)}
}

func (p person) is(who string) bool {
	who = strings.TrimSpace(who)
	if group, ok := strings.CutPrefix(who, groupPrefix); ok {
		return slices.Contains(p.groups, group)
	}
	email := p.email
	if strings.HasPrefix(who, "@") {
		email = email[max(0, strings.LastIndex(email, "@")):]
	}
	// Equal lengths keep out letters such as the Kelvin sign, which folds to k.
	return who == "*" || len(email) == len(who) && strings.EqualFold(email, who)
}

func (o *OIDC) role(p person) Role {
	switch {
	case slices.ContainsFunc(o.Editor, p.is):
		return Editor
	case slices.ContainsFunc(o.Viewer, p.is):
		return Viewer
	}
	return ""
}

func isGroup(who string) bool { return strings.HasPrefix(strings.TrimSpace(who), groupPrefix) }

func (o *OIDC) usesGroups() bool {
	return slices.ContainsFunc(slices.Concat(o.Editor, o.Viewer), isGroup)
}

func checkWho(list []string) error {
	for _, who := range list {
		isAddress := strings.Contains(who, "@") && !strings.Contains(who, "*")
		if strings.TrimSpace(who) != "*" && !isGroup(who) && !isAddress {
			return fmt.Errorf("--oidc-editor, --oidc-viewer: %q is not like ana@example.com, @example.com, group:NAME or *", who)
		}
	}
	return nil
}
