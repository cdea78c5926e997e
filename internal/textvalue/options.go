package textvalue

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"flightgate/pushdown"
)

// Options say how a table's values are written. The zero value leaves all to the data.
type Options struct {
	// Nulls are the texts that are NULL in any column.
	Nulls []string
	// Dates and Timestamps are layouts from [TimeLayout].
	Dates, Timestamps  string
	Decimal, Thousands byte
	// AllText infers no type but VARCHAR for a scalar.
	AllText bool
	// Advice names what else settles a value that does not fit its type. It may be nil.
	Advice func(of pushdown.Kind) string
}

// IsNull reports whether a text is among the table's own for NULL.
func (o *Options) IsNull(text []byte) bool {
	return slices.ContainsFunc(o.Nulls, func(null string) bool { return null == string(text) })
}

var nullWords = strings.Fields(`null (null) \n na n/a #n/a #na <na> nat none nil`)

// IsNullWord reports whether a text is a usual word for NULL, which it is taken for in
// any column but one of text.
func IsNullWord(text string) bool {
	return slices.ContainsFunc(nullWords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
}

// FoldName is the form in which the names that records give a column are compared.
func FoldName(name string) string { return strings.ToLower(name) }

// Excerpt quotes the start of a value for a message.
func Excerpt[T string | []byte](value T) string {
	const most = 60
	if len(value) > most {
		return strconv.Quote(string(bytes.ToValidUTF8([]byte(value[:most]), nil)) + "…")
	}
	return strconv.Quote(string(value))
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}
