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
	if !strings.ContainsFunc(name, func(letter rune) bool { return 'A' <= letter && letter <= 'Z' }) {
		return name
	}
	folded := []byte(name)
	for i, letter := range folded {
		folded[i] = foldLetter(letter)
	}
	return string(folded)
}

func foldLetter(letter byte) byte {
	if 'A' <= letter && letter <= 'Z' {
		return letter - 'A' + 'a'
	}
	return letter
}

// SameName reports whether DuckDB takes two names for one.
func SameName(a, b string) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i++ {
		same = foldLetter(a[i]) == foldLetter(b[i])
	}
	return same
}

// FindName returns the index of the field that a name means, or -1. It prefers an
// exact spelling. To look up many names, use [IndexNames].
func FindName(fields []arrow.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return SameName(f.Name, name) })
}

// Names finds fields by name, in a time that does not grow with their number.
type Names struct {
	fields []arrow.Field
	// The first field of each spelling. With few fields there are no maps, and all are tried.
	exact, folded map[string]int
}

// IndexNames keeps fields, whose names must not change.
func IndexNames(fields []arrow.Field) Names {
	const few = 32
	names := Names{fields: fields}
	if len(fields) > few {
		names.exact, names.folded = make(map[string]int, len(fields)), make(map[string]int, len(fields))
		for i := len(fields) - 1; i >= 0; i-- {
			names.exact[fields[i].Name], names.folded[FoldName(fields[i].Name)] = i, i
		}
	}
	return names
}

// Find is [FindName].
func (n Names) Find(name string) int {
	if n.exact == nil {
		return FindName(n.fields, name)
	} else if at, ok := n.exact[name]; ok {
		return at
	} else if at, ok := n.folded[FoldName(name)]; ok {
		return at
	}
	return -1
}

// Path is [Path.Find].
func (n Names) Path(path Path) (arrow.Field, bool) {
	if len(path) > 0 {
		if at := n.Find(path[0]); at >= 0 {
			return path.Find(n.fields[at : at+1])
		}
	}
	return arrow.Field{}, false
}

// FindColumn is [FindName] in a schema, without the copy that its Fields makes.
func FindColumn(schema *arrow.Schema, name string) int {
	if exact := schema.FieldIndices(name); len(exact) > 0 {
		return exact[0]
	}
	for i := range schema.NumFields() {
		if SameName(schema.Field(i).Name, name) {
			return i
		}
	}
	return -1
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
