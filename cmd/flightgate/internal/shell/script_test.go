package shell

import (
	"slices"
	"strings"
	"testing"

	"flightgate/internal/statement"
)

func TestOnlyABareSemicolonEndsAStatement(t *testing.T) {
	for script, want := range map[string][]string{
		"a; b\nc;; d":              {"a", "b\nc", "d"},
		"a ';\n'';' \";\"; b":      {"a ';\n'';' \";\"", "b"},
		`a E'\';' ; like'\'; b`:    {`a E'\';'`, `like'\'`, "b"},
		"a $$;\n$$ $x$ $$; $x$; b": {"a $$;\n$$ $x$ $$; $x$", "b"},
		"a $1$ x$y$; b$":           {"a $1$ x$y$", "b$"},
		"a -- ;'\n; -- end;":       {"a -- ;'"},
		"a /* /* ; */\n; */; /**/": {"a /* /* ; */\n; */"},
		"a; 'open; b":              {"a", "'open; b"},
		"a; /* open; b":            {"a", "/* open; b"},
	} {
		var buffer statementBuffer
		var got []string
		for line := range strings.Lines(script) {
			got = append(got, buffer.add(line)...)
		}
		if got = append(got, buffer.flush()...); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestOneLineKeepsTheMeaning(t *testing.T) {
	if got := statement.OneLine(" SELECT 'a  -- b' -- c\n\tFROM/**/t\n"); got != "SELECT 'a  -- b' FROM t" {
		t.Errorf("got %q", got)
	}
}
