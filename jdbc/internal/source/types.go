package source

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var varchar = pushdown.Type{Kind: pushdown.Varchar}

// settleTypes fills in the table's columns, with the types that the option types declares
// or their values call for.
func (t *table) settleTypes(ctx context.Context) error {
	s, described := t.source, make([]arrow.Field, len(t.remote.Columns))
	for i, column := range t.remote.Columns {
		described[i], t.columns = column.Field, append(t.columns, &column)
	}
	declared, err := parseTypes(optionsFor(s.options.Tables, t.Name()).Types)
	if err != nil {
		return err
	}
	for _, field := range declared {
		at := pushdown.FindName(described, field.Name)
		if at < 0 {
			return pushdown.Errorf(pushdown.InvalidArgument, "the option types names column %q, but the columns are %s", field.Name, pushdown.QuoteNames(described))
		}
		field.Name = described[at].Name
		if *t.columns[at], err = s.declare(t.remote.Columns[at], field); err != nil {
			return err
		}
	}
	inferred := slices.DeleteFunc(slices.Clone(t.columns), func(column *dialect.Column) bool { return !column.Inferred })
	if len(inferred) == 0 {
		return nil
	}
	s.sample(ctx, t.remote, inferred)
	t.findings = s.findingsOf(t.Name()).Of(findingsKey(t.Name()))
	for _, column := range inferred {
		t.seen[column.Name] = seenIn(t.findings, column)
		*column, _ = s.dialect.Infer(*column, t.seen[column.Name]) // a value that it cannot hold fails its reader
	}
	return context.Cause(ctx)
}

func parseTypes(text string) ([]arrow.Field, error) {
	if text == "" {
		return nil, nil
	}
	fields, err := pushdown.ParseColumns(text)
	if err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the option types: %w", err)
	}
	return fields, nil
}

// declare returns a column in the type that the user asked for. Where the database cannot give
// that, it gives text, and takes no work on the column but a search of its index.
func (s *source) declare(described dialect.Column, as arrow.Field) (dialect.Column, error) {
	to := pushdown.TypeOf(as)
	if !described.Inferred && pushdown.SameType(described.Field, as) && pushdown.TypeOf(described.Field) == to {
		return described, nil
	}
	column, ok := s.dialect.Retype(described, as)
	if text, canParse := asText(as); !ok && canParse {
		column, ok = s.dialect.Retype(described, text)
		column.Field, column.Text, column.Term = as, &text, sqlgen.Term{}
		if isExactNumber(pushdown.TypeOf(described.Field)) && isExactNumber(to) {
			column.Term.Loose, column.Term.LooseRange = described.Term.Ordered, true
		}
		column.NotNull = false
	}
	if !ok {
		return column, pushdown.Errorf(pushdown.InvalidArgument, "the option types: column %q, of type %s, cannot be read as %s",
			as.Name, described.RemoteType, pushdown.TypeName(as))
	}
	if column.Inferred, column.Takes = false, nil; to.Kind.IsFloat() {
		column.Takes = described.Takes
	}
	return column, nil
}

func isExactNumber(t pushdown.Type) bool { return t.Kind.IsInteger() || t.Kind == pushdown.Decimal }

// WriteField implements [pushdown.Inferred].
func (t *table) WriteField(column, given arrow.Field) arrow.Field {
	if takes := t.byName[column.Name].Takes; takes != nil {
		given.Name = column.Name
		return takes(given)
	}
	return column
}
