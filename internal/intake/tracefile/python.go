package tracefile

import (
	"encoding/json"
	"strconv"
	"strings"
)

// fromPython rewrites a list or a dict as Python prints it, which is how pandas saves one in a CSV file.
func fromPython(text string) (converted string, ok bool) {
	p := literal{rest: text}
	ok = p.value(0) && p.rest == ""
	return string(p.out), ok
}

type literal struct {
	rest string
	out  []byte
}

func (p *literal) value(depth int) bool {
	const deepest = 100
	if p.rest = strings.TrimLeft(p.rest, " \r\n"); p.rest == "" || depth > deepest {
		return false
	}
	switch p.rest[0] {
	case '{':
		return p.items('}', depth)
	case '[':
		return p.items(']', depth)
	case '(':
		return p.items(')', depth)
	case '\'', '"':
		return p.text()
	}
	return p.word(depth)
}

// items needs no commas, since NumPy prints none.
func (p *literal) items(end byte, depth int) bool {
	brackets := "[]"
	if end == '}' {
		brackets = "{}"
	}
	p.rest, p.out = p.rest[1:], append(p.out, brackets[0])
	for first := true; ; first = false {
		if p.rest = strings.TrimLeft(p.rest, ", \r\n"); p.rest != "" && p.rest[0] == end {
			p.rest, p.out = p.rest[1:], append(p.out, brackets[1])
			return true
		}
		if !first {
			p.out = append(p.out, ',')
		}
		if end == '}' && !p.key(depth) || !p.value(depth+1) {
			return false
		}
	}
}

func (p *literal) key(depth int) (ok bool) {
	start := len(p.out)
	if !p.value(depth + 1) {
		return false
	}
	if p.out[start] != '"' {
		key := string(p.out[start:])
		p.out = p.out[:start]
		p.quote(key)
	}
	p.out = append(p.out, ':')
	p.rest, ok = strings.CutPrefix(p.rest, ":")
	return ok
}

func (p *literal) text() bool {
	quote, text := p.rest[0], strings.Builder{}
	for p.rest = p.rest[1:]; p.rest != "" && p.rest[0] != quote; {
		c, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			c, rest = '\\', p.rest[1:]
		}
		text.WriteRune(c)
		p.rest = rest
	}
	if p.rest == "" {
		return false
	}
	p.rest = p.rest[1:]
	p.quote(text.String())
	return true
}

func (p *literal) quote(text string) {
	quoted, _ := json.Marshal(text) // A string always encodes.
	p.out = append(p.out, quoted...)
}

var pythonWords = map[string]string{"True": "true", "False": "false", "None": "null", "nan": "null", "inf": "null"}

func (p *literal) word(depth int) bool {
	end := strings.IndexAny(p.rest, ",:()[]{} \r\n")
	if end <= 0 {
		return false
	}
	word := p.rest[:end]
	if p.rest = p.rest[end:]; p.rest[0] == '(' {
		return p.call(depth)
	}
	if constant, ok := pythonWords[word]; ok {
		word = constant
	}
	p.out = append(p.out, word...)
	return json.Valid([]byte(word))
}

// call reads array([1, 2], dtype=object) and its like as their first argument.
func (p *literal) call(depth int) (ok bool) {
	if p.rest = p.rest[1:]; !p.value(depth + 1) {
		return false
	}
	_, p.rest, ok = strings.Cut(p.rest, ")")
	return ok
}
