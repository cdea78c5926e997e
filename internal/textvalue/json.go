package textvalue

import (
	"bytes"
	"encoding/hex"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON is parsed here because Go's libraries refuse the NaN and Infinity that Python
// and DuckDB write, and quietly turn half a surrogate pair into U+FFFD.

// MaxDepth is the deepest that JSON may nest.
const MaxDepth = 64

// Parser reads one JSON text after another, in the same memory.
type Parser struct {
	text      []byte
	at        int
	nodes     []node
	unescaped []byte
}

// node is a key or a value. The nodes within it follow it, up to next.
type node struct {
	start, end, next int32
	// from and to place a string among the unescaped ones, if it has an escape.
	from, to int32
}

// JSON is a value of the text that a [Parser] last read.
type JSON struct {
	*Parser
	index int32
}

// Parse reports false unless text, which is UTF-8 of under 2 GiB, is one value. A list
// or an object may end with a comma.
func (p *Parser) Parse(text []byte) (JSON, bool) {
	p.text, p.at, p.nodes, p.unescaped = text, 0, p.nodes[:0], p.unescaped[:0]
	return JSON{p, 0}, p.value(0) && p.peek() == 0 && p.at == len(text)
}

// peek passes over white space, and returns zero at the end.
func (p *Parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if b := p.text[p.at]; b != ' ' && b != '\t' && b != '\n' && b != '\r' {
			return b
		}
	}
	return 0
}

func (p *Parser) accept(b byte) bool {
	if p.peek() != b {
		return false
	}
	p.at++
	return true
}

func (p *Parser) value(depth int) (ok bool) {
	first, index := p.peek(), len(p.nodes)
	p.nodes = append(p.nodes, node{start: int32(p.at)})
	switch first {
	case '{':
		ok = p.items('}', depth+1)
	case '[':
		ok = p.items(']', depth+1)
	case '"':
		ok = p.quoted(&p.nodes[index])
	default:
		ok = p.word()
	}
	p.nodes[index].end, p.nodes[index].next = int32(p.at), int32(len(p.nodes))
	return ok
}

func (p *Parser) items(closer byte, depth int) bool {
	for p.at++; depth <= MaxDepth && !p.accept(closer); {
		if closer == '}' && (p.peek() != '"' || !p.value(depth) || !p.accept(':')) || !p.value(depth) {
			return false
		}
		if !p.accept(',') {
			return p.accept(closer)
		}
	}
	return depth <= MaxDepth
}

func (p *Parser) quoted(n *node) bool {
	copied, from := p.at+1, len(p.unescaped)
	for at := copied; at < len(p.text) && p.text[at] >= ' '; at++ {
		switch p.text[at] {
		case '"':
			if p.at = at + 1; len(p.unescaped) > from {
				p.unescaped = append(p.unescaped, p.text[copied:at]...)
				n.from, n.to = int32(from), int32(len(p.unescaped))
			}
			return true
		case '\\':
			letter, size := unescape(p.text[at:])
			if size == 0 {
				return false
			}
			p.unescaped = utf8.AppendRune(append(p.unescaped, p.text[copied:at]...), letter)
			at, copied = at+size-1, at+size
		}
	}
	return false
}

// unescape returns no size for an escape that stands for no character.
func unescape(text []byte) (letter rune, size int) {
	if len(text) > 1 && text[1] != 'u' {
		if at := strings.IndexByte(`"\/bfnrt`, text[1]); at >= 0 {
			return rune("\"\\/\b\f\n\r\t"[at]), 2
		}
	}
	if letter = codeUnit(text); letter >= 0 && !utf16.IsSurrogate(letter) {
		return letter, 6
	}
	if letter = utf16.DecodeRune(letter, codeUnit(text[min(6, len(text)):])); letter != utf8.RuneError {
		return letter, 12
	}
	return 0, 0
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	var unit [2]byte
	if len(text) < 6 || string(text[:2]) != `\u` {
		return -1
	} else if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

func (p *Parser) word() bool {
	start := p.at
	for ; p.at < len(p.text); p.at++ {
		if b := p.text[p.at]; b <= ' ' || b == ',' || b == ']' || b == '}' {
			break
		}
	}
	word := p.text[start:p.at]
	if string(word) == "null" || string(word) == "true" || string(word) == "false" {
		return true
	}
	word = bytes.TrimPrefix(word, []byte("-"))
	return isJSONNumber(word) || bytes.EqualFold(word, []byte("nan")) || bytes.EqualFold(word, []byte("inf")) || bytes.EqualFold(word, []byte("infinity"))
}

// isJSONNumber takes one without its sign.
func isJSONNumber(text []byte) bool {
	at := 0
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	accept := func(a, b byte) bool {
		found := at < len(text) && (text[at] == a || text[at] == b)
		if found {
			at++
		}
		return found
	}
	if !accept('0', '0') && !digits() || accept('.', '.') && !digits() {
		return false
	}
	if accept('e', 'E') {
		accept('+', '-')
		return digits() && at == len(text)
	}
	return at == len(text)
}

// Raw is the value as it is written.
func (v JSON) Raw() []byte { return v.text[v.nodes[v.index].start:v.nodes[v.index].end] }

func (v JSON) first() byte { return v.text[v.nodes[v.index].start] }

func (v JSON) IsObject() bool { return v.first() == '{' }
func (v JSON) IsArray() bool  { return v.first() == '[' }
func (v JSON) IsString() bool { return v.first() == '"' }
func (v JSON) IsNull() bool   { return string(v.Raw()) == "null" }

// Text is a string's content, or any other value as it is written.
func (v JSON) Text() []byte {
	switch n := &v.nodes[v.index]; {
	case n.to > 0:
		return v.unescaped[n.from:n.to]
	case v.IsString():
		return v.text[n.start+1 : n.end-1]
	}
	return v.Raw()
}

// Items yields an object's keys and values, or a list's values.
func (v JSON) Items() iter.Seq2[[]byte, JSON] {
	return func(yield func([]byte, JSON) bool) {
		keyed := v.IsObject()
		for at := v.index + 1; at < v.nodes[v.index].next; at = v.nodes[at].next {
			var key []byte
			if keyed {
				key, at = JSON{v.Parser, at}.Text(), at+1
			}
			if !yield(key, JSON{v.Parser, at}) {
				return
			}
		}
	}
}
