package flight

// pattern is a catalog command's filter: % is any text, _ is any one character
// and a backslash makes the next character plain.
type pattern []rune

// No character is negative.
const (
	anyText      = -1
	anyCharacter = -2
)

// newPattern gives a missing filter the pattern that matches everything.
func newPattern(text *string) pattern {
	if text == nil {
		return pattern{anyText}
	}
	var p pattern
	for characters, i := []rune(*text), 0; i < len(characters); i++ {
		switch c := characters[i]; {
		case c == '\\' && i+1 < len(characters):
			i++
			p = append(p, characters[i])
		case c == '_':
			p = append(p, anyCharacter)
		case c != '%':
			p = append(p, c)
		case len(p) == 0 || p[len(p)-1] != anyText:
			p = append(p, anyText)
		}
	}
	return p
}

// matches backs up only to the latest %, so it takes at most quadratic time.
func (p pattern) matches(name string) bool {
	text := []rune(name)
	at, retryAt, retryText := 0, -1, 0
	for i := 0; i < len(text); {
		switch {
		case at < len(p) && p[at] == anyText:
			at++
			retryAt, retryText = at, i
		case at < len(p) && (p[at] == anyCharacter || p[at] == text[i]):
			at++
			i++
		case retryAt >= 0:
			retryText++
			at, i = retryAt, retryText
		default:
			return false
		}
	}
	return at == len(p) || at == len(p)-1 && p[at] == anyText
}
