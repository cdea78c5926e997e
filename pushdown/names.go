package pushdown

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
