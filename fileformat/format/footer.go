package format

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Indexed is a [Driver] whose files each have a [Footer].
type Indexed interface {
	// ReadFooter fails with [pushdown.DataLoss] for a file that is damaged or not yet
	// finished. The caller names the file in errors.
	ReadFooter(file io.ReaderAt, size int64) (Footer, error)
}

// Footer is a file's metadata. It does not depend on any table's options, so it
// can be cached for all of them.
type Footer interface {
	// With returns a view whose statistics follow the options of one table.
	With(layout Layout) Footer
	// Size is roughly the memory that the footer holds.
	Size() int64

	// Schema has the file's columns, whose types may be open; see [inference.Settle].
	Schema() *arrow.Schema
	// TypedByValues reports whether some values may need wider types than Schema has.
	TypedByValues() bool
	// Measure returns Schema's columns as so many rows need them, or all rows for zero.
	Measure(ctx context.Context, file io.ReaderAt, rows int64) ([]arrow.Field, error)

	// ColumnBytes is the uncompressed size of a column or field in a unit.
	ColumnBytes(unit int, column pushdown.Path) int64
	// Spread is what the writer noted of a column's values in a unit.
	Spread(unit int, column pushdown.Path) Spread
	Statistics
}

// Spread guides estimates, and never decides an answer. The zero value knows nothing.
type Spread struct {
	Rows int64
	// Nulls and Distinct are zero if they were not counted.
	Nulls, Distinct int64
}

// Statistics is the part of a [Footer] that rules out units, or answers for them.
type Statistics interface {
	// Units lists the file's units in order. The caller must not change the list.
	Units() []Unit
	// Bounds returns what is certain of a column in a unit, in the table's type. A
	// column that the file lacks is all NULL.
	Bounds(unit int, column pushdown.Path, as pushdown.Type) pushdown.Bounds
	// Exact returns those of MIN, MAX and COUNT that are known without reading.
	Exact(unit int, column pushdown.Path, as pushdown.Type) Summary
}

// Timed is a [Footer] whose Schema may not show the units in which its file stores times.
type Timed interface {
	// TimeUnits is equal for files of one schema that store times in the same units.
	TimeUnits() string
	// Finest returns Schema's columns as the finest times that fit the file would need
	// them, or nil if those are the same.
	Finest() []arrow.Field
}

// Misfit is a reader's error for a value that its column's type would change.
type Misfit struct{ Cause error }

func (m Misfit) Error() string { return m.Cause.Error() }
func (m Misfit) Unwrap() error { return m.Cause }

// Unit is a run of a file's rows that can be read alone, such as a row group.
type Unit struct {
	Rows int64
	// Offset and Bytes place it in the file, as it is stored.
	Offset, Bytes int64
}

// Summary holds the aggregates of a column that statistics prove.
type Summary struct {
	// Min and Max are NULL if the column has no values.
	Min, Max   pushdown.Value
	HasMinMax  bool
	NonNull    int64
	HasNonNull bool
}
