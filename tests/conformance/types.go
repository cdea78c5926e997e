package conformance

import (
	"slices"
	"strings"
)

// sqlType is a DuckDB type.
type sqlType struct {
	name     string
	fields   []string
	children []sqlType
}

// Quote returns name as an identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal returns text as a string constant.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (t sqlType) String() string {
	parts := make([]string, len(t.children))
	for i, child := range t.children {
		parts[i] = child.String()
		if t.fields != nil {
			parts[i] = Quote(t.fields[i]) + " " + parts[i]
		}
	}
	switch t.name {
	case "LIST":
		return parts[0] + "[]"
	case "STRUCT", "MAP":
		return t.name + "(" + strings.Join(parts, ", ") + ")"
	}
	return t.name
}

// parseType reads a type as DESCRIBE prints it.
func parseType(text string) sqlType {
	if strings.HasSuffix(text, "]") {
		return sqlType{name: "LIST", children: []sqlType{parseType(text[:strings.LastIndex(text, "[")])}}
	}
	name, arguments, _ := strings.Cut(text, "(")
	if name != "STRUCT" && name != "MAP" {
		return sqlType{name: strings.Replace(text, "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ", 1)}
	}
	t := sqlType{name: name}
	for _, member := range splitOutside(strings.TrimSuffix(arguments, ")"), ',') {
		member = strings.TrimSpace(member)
		if name == "STRUCT" {
			field := splitOutside(member, ' ')[0]
			member = strings.TrimSpace(member[len(field):])
			if field[0] == '"' {
				field = strings.ReplaceAll(field[1:len(field)-1], `""`, `"`)
			}
			t.fields = append(t.fields, field)
		}
		t.children = append(t.children, parseType(member))
	}
	return t
}

// splitOutside splits text at each separator outside parentheses and quotes.
func splitOutside(text string, separator rune) []string {
	var parts []string
	depth, start, quoted := 0, 0, false
	for i, c := range text {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

var unchangedTypes = []string{
	"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT",
	"FLOAT", "DOUBLE", "DECIMAL", "VARCHAR", "BLOB", "DATE", "TIME", "TIME_NS", "INTERVAL",
	"TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ", "LIST", "STRUCT", "MAP",
}

// onWire is the type in which a client gets values of t.
func (t sqlType) onWire(hugeintAsDecimal bool) sqlType {
	base, _, _ := strings.Cut(t.name, "(")
	switch {
	case base == "HUGEINT" && hugeintAsDecimal:
		return sqlType{name: "DECIMAL(38,0)"}
	case base == "HUGEINT":
		return sqlType{name: "BIGINT"}
	case base == `"NULL"`:
		return sqlType{name: "INTEGER"}
	case !slices.Contains(unchangedTypes, base):
		return sqlType{name: "VARCHAR"}
	}
	t.children = slices.Clone(t.children)
	for i, child := range t.children {
		t.children[i] = child.onWire(hugeintAsDecimal)
	}
	return t
}
