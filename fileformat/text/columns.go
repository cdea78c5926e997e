package text

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// ParseColumns reads a list of names and types, such as "a INT, b STRUCT(x
// TEXT)". The types are DuckDB's or Spark's.
func ParseColumns(ddl string) (fields []arrow.Field, err error) {
	members, err := plainMembers(ddl)
	if err == nil {
		fields, err = engine.StructMembers(context.Background(), members)
	}
	if err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "a schema is a list such as \"id BIGINT, name VARCHAR\": %w", err)
	}
	for _, field := range fields {
		if holdsKind(field, pushdown.Other) {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "column %q cannot be declared as %s; declare a list or a plainer type",
				field.Name, pushdown.TypeName(field))
		}
	}
	return fields, nil
}

// holdsKind looks through lists, structs and maps.
func holdsKind(field arrow.Field, kind pushdown.Kind) bool {
	switch field.Type.(type) {
	case *arrow.ListType, *arrow.StructType, *arrow.MapType:
		return slices.ContainsFunc(field.Type.(arrow.NestedType).Fields(), func(child arrow.Field) bool { return holdsKind(child, kind) })
	}
	return pushdown.TypeOf(field).Kind == kind
}

// bracket is an open bracket: what closes it, and how DuckDB spells that.
type bracket struct {
	closer rune
	spelt  string
}

// plainMembers lets through only names, numbers, commas and matched brackets,
// so that the text cannot leave the type it is put in. It also respells Spark's
// `name`, ARRAY<t>, MAP<k, v> and STRUCT<a: t>.
func plainMembers(ddl string) (string, error) {
	var out []byte
	var open []bracket
	var quote rune
	for _, r := range ddl {
		spelt := string(r)
		switch {
		case quote == '`' && r == '"':
			spelt = `""`
		case quote == r && r != 0:
			quote, spelt = 0, `"`
		case quote != 0:
		case r == '"' || r == '`':
			quote, spelt = r, `"`
		case r == '<' && strings.HasSuffix(pushdown.FoldName(string(out[max(0, len(out)-len("array")):])), "array"):
			out, open, spelt = out[:len(out)-len("array")], append(open, bracket{'>', "[]"}), " "
		case r == '<':
			open, spelt = append(open, bracket{'>', ")"}), "("
		case r == '(':
			open = append(open, bracket{')', ")"})
		case r == '[':
			open = append(open, bracket{']', "]"})
		case len(open) > 0 && r == open[len(open)-1].closer:
			open, spelt = open[:len(open)-1], open[len(open)-1].spelt
		case r == ':' || unicode.IsSpace(r):
			spelt = " "
		case r != ',' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r):
			return "", fmt.Errorf("%q is out of place; put a name that holds it in double quotes", r)
		}
		if out = append(out, spelt...); len(open) > maxDepth {
			return "", fmt.Errorf("types nest deeper than the limit of %d", maxDepth)
		}
	}
	if quote != 0 || len(open) > 0 {
		return "", errors.New("a quote or bracket is not closed")
	}
	return string(out), nil
}
