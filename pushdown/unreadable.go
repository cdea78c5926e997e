package pushdown

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const unreadableKey = "flightgate.unreadable"

// Unreadable marks a column whose values no type holds. It stays in its table's
// schema, and only the queries that name it fail. The reason follows "cannot be read:",
// and says which option settles it.
func Unreadable(column arrow.Field, reason string) arrow.Field {
	column.Metadata = arrow.NewMetadata(append(slices.Clip(column.Metadata.Keys()), unreadableKey), append(slices.Clip(column.Metadata.Values()), reason))
	return column
}

// WhyUnreadable returns nil unless the column is [Unreadable].
func WhyUnreadable(column arrow.Field) error {
	if reason, ok := column.Metadata.GetValue(unreadableKey); ok {
		return Errorf(FailedPrecondition, "column %q cannot be read: %s", column.Name, reason)
	}
	return nil
}

func checkReadable(schema *arrow.Schema, work Work) error {
	for _, path := range work.Named() {
		for _, at := range schema.FieldIndices(path[0]) {
			if err := WhyUnreadable(schema.Field(at)); err != nil {
				return err
			}
		}
	}
	return nil
}

type failingScan struct {
	Scan
	err error
}

func (s failingScan) Splits(context.Context, PlanOptions) iter.Seq2[Split, error] {
	return func(yield func(Split, error) bool) { yield(Split{}, s.err) }
}

func (s failingScan) Open(context.Context, Split, ReadOptions) (Reader, error) { return nil, s.err }
