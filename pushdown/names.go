package pushdown

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// QuoteName returns name as a quoted identifier of DuckDB, and of standard SQL.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText returns text as a DuckDB string. SQL text ends at a NUL, so a string
// that holds one becomes a concatenation with chr(0).
func QuoteText(text string) string {
	text = strings.ReplaceAll(text, "'", "''")
	return "'" + strings.ReplaceAll(text, "\x00", "' || chr(0) || '") + "'"
}

// FoldName returns the form in which DuckDB compares a name. Only ASCII letters
// have case there, so strings.ToLower would join names that DuckDB keeps apart.
func FoldName(name string) string {
	folded := []byte(name)
	for i, letter := range folded {
		if 'A' <= letter && letter <= 'Z' {
			folded[i] = letter - 'A' + 'a'
		}
	}
	return string(folded)
}

// SameName reports whether DuckDB takes two names for one.
func SameName(a, b string) bool { return a == b || len(a) == len(b) && FoldName(a) == FoldName(b) }

// FindName returns the index of the field that a name means, or -1. It prefers an
// exact spelling.
func FindName(fields []arrow.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return SameName(f.Name, name) })
}

// QuoteNames returns the fields' names as a list in SQL.
func QuoteNames(fields []arrow.Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = QuoteName(field.Name)
	}
	return strings.Join(names, ", ")
}

// DistinctNames returns names that DuckDB can tell apart. One that repeats an earlier
// one, ignoring case, gets the first of the suffixes _1, _2 and so on that is free.
func DistinctNames(names []string) []string {
	own, uses := make(map[string]bool, len(names)), make(map[string]int, len(names))
	for _, name := range names {
		own[FoldName(name)] = true
	}
	distinct := slices.Clone(names)
	for i, name := range names {
		folded := FoldName(name)
		for n := uses[folded]; n > 0 && own[FoldName(distinct[i])]; n++ {
			distinct[i], uses[folded] = name+"_"+strconv.Itoa(n), n
		}
		own[FoldName(distinct[i])] = true
		uses[folded]++
	}
	return distinct
}
