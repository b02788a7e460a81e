package scrub

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// hashVersion starts every fingerprint, so that those of different methods never compare equal.
const hashVersion = "v1:"

// maxDepth bounds every walk over JSON; what lies deeper is taken as text.
const maxDepth = 24

func fingerprint(sum uint64) string {
	return hashVersion + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, sum))
}

func isFingerprint(text string) bool {
	return len(text) == len(hashVersion)+16 && strings.HasPrefix(text, hashVersion)
}

// hashKey hashes an idempotency key. Captured headers arrive as a list of one value.
func hashKey(key string) string {
	if list := parse(key); list.IsArray() {
		key = list.Get("0").String()
	}
	if key == "" || isFingerprint(key) {
		return key
	}
	return fingerprint(xxh3.HashString(key))
}

// parse reads text as a JSON object, array or string. Anything else is a string.
func parse(text string) gjson.Result {
	trimmed := strings.TrimSpace(text)
	if trimmed != "" && strings.ContainsRune(`{["`, rune(trimmed[0])) && json.Valid([]byte(trimmed)) {
		return gjson.Parse(trimmed)
	}
	return gjson.Result{Type: gjson.String, Str: text}
}

// unquote reads JSON that a library encoded a second time, as a string.
func unquote(value gjson.Result) gjson.Result {
	if value.Type == gjson.String {
		return parse(value.Str)
	}
	return value
}

// canonicalHash is the same for JSON that differs only in key order, spacing, escapes or
// trailing zeros.
func canonicalHash(value gjson.Result, depth int) uint64 {
	switch {
	case value.Type == gjson.String:
		return xxh3.HashString(value.Str)
	case value.Type == gjson.Number:
		return xxh3.HashStringSeed(trimZeros(value.Raw), 1)
	case value.Type != gjson.JSON || depth > maxDepth:
		return xxh3.HashStringSeed(value.Raw, 2)
	}
	sum := uint64(value.Raw[0])
	value.ForEach(func(key, item gjson.Result) bool {
		switch {
		case key.Str == "cache_control": // Agents move this mark to the newest message.
		case key.Type == gjson.String:
			sum += memberHash(key.Str, item, depth)
		default:
			sum = chain(sum, canonicalHash(item, depth+1))
		}
		return true
	})
	return sum
}

func memberHash(key string, value gjson.Result, depth int) uint64 {
	return xxh3.HashStringSeed(key, canonicalHash(value, depth+1))
}

func chain(sum, next uint64) uint64 {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], next)
	return xxh3.HashSeed(bytes[:], sum)
}

func trimZeros(number string) string {
	if !strings.Contains(number, ".") || strings.ContainsAny(number, "eE") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// hashArguments leaves an idempotency key out of the fingerprint and returns it, because a
// write that is repeated under a new key is still the same write.
func hashArguments(arguments gjson.Result) (hash, key string) {
	if !arguments.IsObject() {
		return fingerprint(canonicalHash(arguments, 0)), ""
	}
	sum := uint64('{')
	arguments.ForEach(func(name, value gjson.Result) bool {
		if isIdempotencyKey(name.Str) {
			key = value.String()
		} else {
			sum += memberHash(name.Str, value, 0)
		}
		return true
	})
	return fingerprint(sum), key
}

func isIdempotencyKey(name string) bool {
	return strings.Contains(name, "dempoten") && strings.EqualFold(name[len(name)-3:], "key")
}
