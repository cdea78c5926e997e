package flight

import "testing"

func TestPattern(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "", true}, {"", "a", false}, {"%%", "", true}, {"a", "A", false}, {"a.c", "abc", false},
		{"a_c", "aéc", true}, {"a_", "a", false}, {`a\_c`, "abc", false}, {`a\_c`, "a_c", true},
		{`\%`, "%", true}, {`\%`, "a", false}, {`a\`, `a\`, true},
		{"%ab", "aabab", true}, {"%ab", "aaba", false}, {"a%b%c%", "axxbxbc", true},
	} {
		if got := newPattern(&c.pattern).matches(c.name); got != c.want {
			t.Errorf("%q on %q: got %v", c.pattern, c.name, got)
		}
	}
}
