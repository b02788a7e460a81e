package scrub

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/audit/dialect"
)

// This file decides what stays of a value that no sender names: numbers, flags, ids and short names.

const (
	// longestID leaves room for an ARN, or a checkpoint's namespace of several UUIDs.
	longestID = 200
	// longestName is in characters, and mostWords counts those between spaces.
	longestName, mostWords = 64, 5
	// A longer list of ids or numbers may be a text's tokens, or its vector.
	longestList = 16
)

// A hint is what an attribute's name suggests of its value.
type hint uint8

const (
	noHint hint = iota
	// technical is what a protocol says, even of a message.
	technical
	// content is what a person or a model wrote. Even one word of it is dropped.
	content
	// name is what something is called, which may have spaces and any letters.
	name
)

var hints = func() map[string]hint {
	all := map[string]hint{}
	for meaning, words := range map[hint]string{
		technical: `header headers code time timestamp method unit`,
		content: `prompt prompts completion completions message messages msg content contents text texts input inputs output outputs
			query queries question questions answer answers reply response result body instruction instructions description
			utterance transcript history context document documents chunk chunks summary reasoning thinking thought thoughts
			argument arguments args kwargs payload choices parts delta template task goal topic title subject comment feedback search`,
		name: `name id ids uuid key hash type kind role model version release environment env stage team owner user username tenant
			customer org organization account project workspace department group label labels tag tags alias feature agent region
			tier status state reason reasons provider system format mode encoding namespace node ns`,
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = meaning
		}
	}
	return all
}()

// hintOf reads an attribute's or field's name, within an object of which outer is said. The last
// word that says anything decides, so that prompt.name is a name and user.prompt is content.
func hintOf(key string, outer hint) hint {
	found, start := outer, 0
	for end := 1; end <= len(key); end++ {
		if end < len(key) && 'a' <= key[end] && key[end] <= 'z' {
			continue
		}
		word := strings.ToLower(strings.TrimLeft(key[start:end], "._- 0123456789"))
		if strings.HasPrefix(word, "variable") || word == "vars" {
			return content // A template's variables can be called anything.
		}
		if meaning := hints[word]; meaning != noHint {
			found = meaning
		}
		// Capitals in a row are one word.
		if end == len(key) || !isUpper(key[end]) || !isUpper(key[end-1]) {
			start = end
		}
	}
	return found
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// plainPart returns what may be kept of a value under key. Of JSON that is its plain members.
func plainPart(key, value string) (_ string, keeps bool) {
	if strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
		if parsed := parse(dialect.AsJSON(value)); parsed.Type == gjson.JSON {
			kept := plainJSON(parsed, hintOf(key, noHint), 0, TextLimit)
			return kept, kept != ""
		}
	}
	return value, isFigure(value) || isPlainText(value, hintOf(key, noHint))
}

func isFigure(text string) bool {
	const longestNumber = 24
	if text == "" || strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return true
	}
	if len(text) > longestNumber || text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

func isPlainText(text string, said hint) bool {
	return said != content && isID(text) || said == name && isName(text)
}

// isID takes ASCII alone, since many scripts write whole sentences without a space.
func isID(text string) bool {
	if len(text) > longestID || strings.HasPrefix(text, "data:") {
		return false
	}
	for _, c := range []byte(text) {
		switch c {
		case '"', '\'', '?', '!', '{', '}', '<', '>', '\\':
			return false
		}
		if c <= ' ' || c > '~' {
			return false
		}
	}
	return true
}

// proseWords are words that sentences have and names do not.
var proseWords = map[string]bool{
	"i": true, "me": true, "my": true, "you": true, "your": true, "we": true, "our": true, "is": true, "are": true, "was": true,
	"this": true, "that": true, "it": true, "please": true, "what": true, "where": true, "when": true, "why": true, "how": true, "who": true,
}

func isName(text string) bool {
	// Of Chinese or Japanese, a few characters say as much as a word.
	const longestUnspaced = 12
	words, length, unspaced := 0, 0, 0
	for word := range strings.SplitSeq(text, " ") {
		if words++; !isID(word) {
			length += utf8.RuneCountInString(word)
		}
		if len(word) < len(text) && len(word) <= len("please") && proseWords[strings.ToLower(word)] && word != "IT" {
			return false
		}
	}
	for _, c := range text {
		switch c {
		case '"', '?', '!', '？', '！', '。', '，':
			return false
		}
		if unicode.IsControl(c) {
			return false
		}
		if c >= utf8.RuneSelf && unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	return len(text) <= longestID+longestName && words <= mostWords && length <= longestName && unspaced <= longestUnspaced
}

// plainJSON returns at most room bytes of JSON, or "" if nothing of value may be kept.
func plainJSON(value gjson.Result, said hint, depth, room int) string {
	const deepest = 6
	switch {
	case value.Type == gjson.String && !isPlainText(value.Str, said) && !isFigure(value.Str), value.Type == gjson.Null:
		return ""
	case value.Type != gjson.JSON && len(value.Raw) <= room:
		return value.Raw
	case value.Type != gjson.JSON, depth >= deepest, value.IsArray() && value.Get(strconv.Itoa(longestList)).Exists():
		return ""
	}
	kept := []byte{value.Raw[0]}
	value.ForEach(func(key, item gjson.Result) bool {
		label, within := "", said
		if key.Type == gjson.String {
			// Within content, only numbers and flags are safe whatever their name.
			if label = key.Raw + ":"; said != content {
				within = hintOf(key.Str, noHint)
			}
			if !isID(key.Str) || namesSecret(key.Str) {
				return true
			}
		}
		if member := plainJSON(item, within, depth+1, room-len(kept)-len(label)-1); member != "" {
			kept = append(append(append(kept, label...), member...), ',')
		}
		return true
	})
	if len(kept) == 1 {
		return ""
	}
	kept[len(kept)-1] = value.Raw[0] + ('}' - '{') // The closing bracket of either kind.
	return string(kept)
}

// plainName returns a span's or event's name, or a stand-in for one that is prose. Equal names get equal stand-ins.
func plainName(text string) string {
	if isName(text) || dialect.IsTelling(text) {
		return Text(text)
	}
	return fmt.Sprintf("[text %08x]", uint32(xxh3.HashString(text)))
}

// plainBody returns what may be kept of a log record's body: a line that the audit reads, an
// event's dotted name, or an object's plain members.
func plainBody(body string) string {
	switch {
	case dialect.IsTelling(body), isID(body) && strings.Contains(strings.Trim(body, "."), "."):
		return Text(body)
	case strings.HasPrefix(body, "{"):
		kept, _ := plainPart("", body)
		if gjson.Valid(kept) {
			return Text(kept)
		}
	}
	return ""
}
