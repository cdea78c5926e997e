package format

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Encoder is a [Driver] that can write files. They get the format's first extension.
type Encoder interface {
	// Obstacle says what keeps a table with these options from being written, in
	// words that follow "it is", or returns "".
	Obstacle(options Options) string
	// Stored returns a column with the type that it is read back as.
	Stored(field arrow.Field) arrow.Field
	// NewEncoding fails if the format cannot store the target's columns.
	NewEncoding(target Target) (Encoding, error)
}

// Target describes the files that one write makes.
type Target struct {
	// Fields are the files' columns, in the types that the rows have.
	Fields []arrow.Field
	// Compression is a codec's name, or "" for the format's default.
	Compression string

	// The rest describe a table that other tools have written to, so that new files
	// mean the same as theirs to every reader: its options, its columns with their
	// types still open, and a footer of each schema among its files.
	Options Options
	Merged  []arrow.Field
	Like    []Footer
}

// Encoding turns the rows of one write into files. It is safe for concurrent use.
type Encoding interface {
	// NewRows returns no rows, with as many streams as the encoding needs.
	NewRows() Rows
	// Append adds the picked rows of some columns, one for each of the target's
	// fields. A nil column is all NULL.
	Append(to *Rows, columns []arrow.Array, picked []int32) error
	// Encode takes the first count rows off from, and makes them a unit. It only
	// reslices from's streams, and keeps no reference to them.
	Encode(from *Rows, count int) (EncodedUnit, error)
	// NewFile starts a file.
	NewFile(out io.Writer) FileWriter

	// CheckKept returns a [*Loss] if new files would store a column of an old file
	// with another meaning.
	CheckKept(old Footer) error
	// CheckWhole returns a [*Loss] unless an old file's rows, as they are read, are
	// all that it says.
	CheckWhole(file io.ReaderAt, size int64) error
}

// Rows wait to be encoded. Only their [Encoding] knows what the streams mean, but
// two sets of rows are joined by joining each of their streams. So a writer can
// measure, merge and spill them for any format.
type Rows struct {
	Count   int
	Streams [][]byte
}

// EncodedUnit passes from an [Encoding] to one of its files.
type EncodedUnit any

// FileWriter writes one file. One goroutine uses it at a time.
type FileWriter interface {
	// Add writes a unit, and returns the size of the file so far.
	Add(unit EncodedUnit) (size int64, err error)
	// Finish writes the end of the file.
	Finish() error
}

// Loss is something in a column that a rewrite of its file would leave behind.
type Loss struct{ Column, What string }

func (l *Loss) Error() string { return "column " + pushdown.QuoteName(l.Column) + " has " + l.What }
