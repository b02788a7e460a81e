package tap

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/baggage"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/scope"
)

// What begins with these is meant for the tap, and is never forwarded.
const ownHeader, ownBaggage = "Retrylens-", "retrylens."

const serviceAttribute = "service.name"

// claimable lists the attributes, beside labels, that a request can state.
var claimable = append(scope.Attributes(), serviceAttribute, dialect.TaskID)

// A claim is what a request says of its task and scope, under the names that telemetry has for them.
type claim evidence.Attrs

// readClaim prefers a header to a member of the baggage.
func readClaim(header http.Header) claim {
	var attrs evidence.Attrs
	set := func(attribute, value string) {
		isLabel := strings.HasPrefix(attribute, scope.LabelAttribute)
		if value = strings.TrimSpace(value); value != "" && (isLabel || slices.Contains(claimable, attribute)) {
			attrs.Set(attribute, strings.ToValidUTF8(value, "\uFFFD"))
		}
	}
	if lines := header["Baggage"]; len(lines) > 0 {
		members, _ := baggage.Parse(strings.Join(lines, ",")) // Those that do not parse are left out.
		for _, member := range members.Members() {
			set(cmp.Or(attributeOf(member.Key(), ownBaggage), member.Key()), member.Value())
		}
	}
	for name, values := range header {
		set(attributeOf(name, ownHeader), values[0])
	}
	slices.SortFunc(attrs, func(a, b evidence.Attr) int { return strings.Compare(a.Key, b.Key) })
	return claim(attrs)
}

// attributeOf reads our own names, such as Retrylens-Task and retrylens.environment. It is empty for any other.
func attributeOf(name, prefix string) string {
	key, ours := strings.CutPrefix(name, prefix)
	if !ours {
		return ""
	}
	key = strings.ToLower(key)
	if label, isLabel := strings.CutPrefix(key, "label-"); isLabel {
		return scope.LabelAttribute + label
	}
	switch key {
	case "task":
		return dialect.TaskID
	case scope.Service:
		return serviceAttribute
	}
	return scope.AttributeOf(key)
}

func (c claim) task() string    { return evidence.Attrs(c).Get(dialect.TaskID) }
func (c claim) service() string { return evidence.Attrs(c).Get(serviceAttribute) }

// scope is the one that the audit will find in the claim, and for the rest that of the tap's owner.
func (c claim) scope(owner scope.Scope) scope.Scope {
	if len(c) == 0 {
		return owner
	}
	finder := scope.NewFinder(c.service(), scope.Scope{})
	finder.Read(&evidence.Record{Attrs: evidence.Attrs(c), Origin: evidence.Origin{Service: c.service()}})
	found, _ := finder.Scope()
	return found.Or(owner)
}

// dropOwn takes out our headers and our members of the baggage. The others keep their bytes.
func dropOwn(header http.Header) {
	for name := range header {
		if strings.HasPrefix(name, ownHeader) {
			delete(header, name)
		}
	}
	lines := header["Baggage"]
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, ownBaggage) }) {
		return
	}
	others := slices.DeleteFunc(strings.Split(strings.Join(lines, ","), ","), func(member string) bool {
		return strings.HasPrefix(strings.TrimSpace(member), ownBaggage)
	})
	if header.Del("Baggage"); len(others) > 0 {
		header.Set("Baggage", strings.TrimSpace(strings.Join(others, ",")))
	}
}
