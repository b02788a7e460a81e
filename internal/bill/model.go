package bill

import (
	"regexp"
	"strings"
)

var (
	// wrapping is Bedrock's region and maker before a name, and a snapshot's date after it.
	wrapping      = regexp.MustCompile(`^([a-z-]+\.)?(anthropic|amazon|meta|mistral)\.|([-@](20\d\d-?\d\d-?\d\d|latest))?(-v\d:\d)?$`)
	claudeVersion = regexp.MustCompile(`^claude-(?:([a-z]+)-(\d+)(?:[-.](\d))?|(\d+)(?:[-.](\d))?-([a-z]+))$`)
)

// Family returns the name under which a bill's and telemetry's spellings of a model meet:
// "Claude Sonnet 4.5", "claude-sonnet-4-5-20250929" and "anthropic/claude-4.5-sonnet" are all
// "claude-sonnet-4-5".
func Family(model string) string {
	name := strings.Join(strings.Fields(strings.ToLower(model)), "-")
	name = name[strings.LastIndexByte(name, '/')+1:]
	name = wrapping.ReplaceAllString(name, "")
	m := claudeVersion.FindStringSubmatch(name)
	if m == nil {
		return name
	}
	size, major, minor := m[1]+m[6], m[2]+m[4], m[3]+m[5]
	version := major
	if minor != "" && minor != "0" {
		version += "-" + minor
	}
	// Anthropic's own ids put the version first up to Claude 3.
	if major == "3" {
		return "claude-" + version + "-" + size
	}
	return "claude-" + size + "-" + version
}

// IsEmbedding reports whether a model's usage is in OpenAI's export of embeddings.
func IsEmbedding(model string) bool { return strings.Contains(strings.ToLower(model), "embedding") }
