package dialect

import (
	"errors"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// Typer is the part of a Dialect that reads a column as another type than the catalog's.
// Its methods take a column as it was described.
type Typer interface {
	// Infer returns an Inferred column in a type for the values that were seen. It reports
	// false if no type holds them all.
	Infer(column Column, seen Seen) (Column, bool)
	// Retype returns the column in a type that the user declared, or false if the source
	// must convert it from text. It never declines VARCHAR.
	Retype(column Column, as arrow.Field) (Column, bool)
}

// Seen sums up some of a column's values. The zero value stands for none.
type Seen struct {
	// Whole and Scale are the most digits before and after the point.
	Whole int32 `json:"whole,omitempty"`
	Scale int32 `json:"scale,omitempty"`
	// Sorts has a bit for each sort of value that the dialect tells apart, such as an
	// array's depth or a storage class.
	Sorts int32 `json:"sorts,omitempty"`
}

// And returns the summary of both sets of values.
func (s Seen) And(other Seen) Seen {
	return Seen{max(s.Whole, other.Whole), max(s.Scale, other.Scale), s.Sorts | other.Sorts}
}

// KeptZeros is the largest scale in which trailing zeros count. So prices keep their cents,
// while a quotient such as 5.0000000000000000 leaves room for products.
const KeptZeros = 4

// Decimal returns the widest decimal of the values' scale. If that cannot hold them
// all, it returns one for the usual ones.
func (s Seen) Decimal() (_ pushdown.Type, holds bool) {
	const digits = decimal128.MaxPrecision
	return pushdown.Type{Kind: pushdown.Decimal, Precision: digits, Scale: min(s.Scale, max(digits-s.Whole, digits/2))}, s.Whole+s.Scale <= digits
}

// SeenIn reads a row that counts rows, and then has the three numbers of each column.
func SeenIn(row []string) (seen []Seen, rows int) {
	numbers := make([]int32, len(row))
	for i, text := range row {
		n, _ := strconv.ParseInt(text, 10, 32) // NULL is zero, and more than fits is the most that does
		numbers[i] = int32(n)
	}
	for each := range slices.Chunk(numbers[1:], 3) {
		seen = append(seen, Seen{each[0], each[1], each[2]})
	}
	return seen, int(numbers[0])
}

// ErrUnfit ends the error for a value that its column's type cannot hold.
var ErrUnfit = errors.New("give the column another type, such as VARCHAR or DOUBLE, in the table's option types")

// Unfit is the error for such a value. What describes it without quoting it, as the
// user may not be allowed to see its row.
func Unfit(column arrow.Field, what string) error {
	return pushdown.Errorf(pushdown.OutOfRange, "column %q holds %s, which cannot be read as %s; %w",
		column.Name, pushdown.Public(what), pushdown.TypeName(column), ErrUnfit)
}

// TakeDigits is a [Column.Takes] for decimals that keep more digits than they are read with.
func TakeDigits(given arrow.Field) arrow.Field {
	if pushdown.TypeOf(given).Kind == pushdown.Decimal {
		return given
	}
	return pushdown.Type{Kind: pushdown.Varchar}.Field(given.Name)
}
