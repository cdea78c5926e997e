package format

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Format is one file format. There is one value of each, so pointers compare.
type Format struct {
	// Name and Aliases are the values of a table's option format, in lower case.
	Name    string
	Aliases []string
	// Title is for messages that list the formats, which leave out one without.
	Title string
	// Extensions end the names of its files, as ".csv" does.
	Extensions []string
	// Compressible says that a file may be compressed whole, as x.csv.gz is.
	Compressible bool
	// Magic has the bytes that a file starts with, if the format has any. Such a
	// file is known under any name, and is never a note or a manifest.
	Magic []string
	// AlsoReads names the formats whose extensions its own files are often saved
	// under. A table that is declared to have this format reads them too.
	AlsoReads []string

	Driver Driver
}

// Compressions are the extensions of files that are compressed whole.
var Compressions = []string{".gz", ".gzip", ".zst", ".zstd"}

// IsCompressed reports whether a file's name ends in one of [Compressions].
func IsCompressed(name string) bool {
	return slices.Contains(Compressions, strings.ToLower(path.Ext(name)))
}

// Driver reads the files of a format.
type Driver interface {
	// OptionNames lists the format's own options, in order.
	OptionNames() []string
	// ParseOption returns the name of the option that a user's spelling stands for,
	// or "" if the format has none. It may check the value, or leave that to Bind.
	ParseOption(spelling, value string) (name string, err error)
	// Bind settles how one table's files are read.
	Bind(ctx context.Context, table Table) (Layout, error)
}

// Options are a table's values for a format's own options, by their names.
type Options map[string]string

// Table is what is known of a table before its layout is.
type Table struct {
	Options Options
	// Declared has the columns that the user gave, if any. Otherwise they are found in
	// Sample. An [Indexed] format needs neither, as its columns come from footers.
	Declared []arrow.Field
	Sample   []File
	// Types are those that the user chose for some columns. A value is rounded to a float,
	// printed as text, and otherwise read exactly or refused.
	Types []arrow.Field
	// Findings are those of a [Learner], from the files that are still as they were.
	Findings []string
	// IgnoreNew leaves out the columns that the sample lacks.
	IgnoreNew bool
}

// Layout is what the files of one table share.
type Layout interface {
	// Schema has the table's columns. It is nil for an [Indexed] format.
	Schema() *arrow.Schema
	// Describe says, for EXPLAIN, how the files are read.
	Describe() string
	// Fit says how exactly Open would apply a filter on stored columns.
	Fit(filter pushdown.Expr) pushdown.Fit
	// Open reads a file's rows in order. Its errors, and its reader's, name the file.
	Open(ctx context.Context, file File, request Request, options pushdown.ReadOptions) (pushdown.Reader, error)
}

// File is one version of a file.
type File struct {
	Name string
	Size int64
	Open func(ctx context.Context) (Content, error)
}

// InMemory returns a file with the given bytes.
func InMemory(name string, data []byte) File {
	content := struct {
		io.ReaderAt
		io.Closer
	}{bytes.NewReader(data), io.NopCloser(nil)}
	return File{Name: name, Size: int64(len(data)), Open: func(context.Context) (Content, error) { return content, nil }}
}

// Fault names the file in an error.
func (f File) Fault(err error) error {
	return pushdown.Errorf(pushdown.CodeOf(err), "file %q: %w", f.Name, err)
}

// Content is a file's bytes as they are stored. It may also be a [Prefetcher] or [Local].
type Content interface {
	io.ReaderAt
	io.Closer
}

// Prefetcher is content that is far away, so that a reader does well to announce
// the offsets and lengths that it needs. It then reads each range once and whole.
type Prefetcher interface {
	Prefetch(ranges [][2]int64)
}

// Local is content that another process may be able to read.
type Local interface {
	// Descriptor is nil if it cannot.
	Descriptor() *os.File
	// Count notes what it has read.
	Count(bytes int)
}

// Request says what to read from one file.
type Request struct {
	// Footer is the file's own, and Units are positions among its units. Both are
	// for [Indexed] formats only.
	Footer Footer
	Units  []int
	// Rows, if set, are the only ones to read from an [Indexed] file, by their ascending
	// positions in it. There is then no filter.
	Rows []int64
	// Columns may be empty, for batches that only count rows.
	Columns []Column
	// Filters are among those that [Layout.Fit] accepted. They may name columns of
	// the file that are not among Columns.
	Filters []pushdown.Expr
	// Keys are those of joins, for an [Indexed] format. Rows without one of them may be left out.
	Keys []*pushdown.KeySet
	// Limit is the most rows to return, or zero for all.
	Limit int64
	// Star says that the query asked for all columns, so one that the table lacks is an error.
	Star bool
	// Found, if set, takes a [Learner]'s finding on what the file holds and the table lacks.
	Found func(finding string)
}

// Column is one column of a reader's batches.
type Column struct {
	// Path leads to a column of the file, or through structs to a field of one.
	Path pushdown.Path
	// Field is the table's name and type for the column.
	Field arrow.Field
	// Constant, if set, is the value of every row; the file is not consulted.
	Constant *pushdown.Value
	// RowIndex asks an [Indexed] format for each row's position in the file, as a BIGINT
	// that counts from FirstIndex.
	RowIndex   bool
	FirstIndex int64
}

// Learner is a [Layout] whose columns come from a sample of its files' rows, and widen
// with what readers meet beyond that. A finding is in a form of the layout's own.
type Learner interface {
	// Learn follows an [Unsampled] error. It looks through the query's files, so that the
	// next query meets no other.
	Learn(ctx context.Context, files []File, record func(finding string))
}

// Unsampled is a reader's error for data that a wider table would hold.
type Unsampled struct{ Cause error }

func (u Unsampled) Error() string { return u.Cause.Error() }
func (u Unsampled) Unwrap() error { return u.Cause }

// Appendable is a [Driver] whose files are readable while they are being written,
// so that only their last bytes tell a finished one from another.
type Appendable interface {
	// EndingOf reads as much of a file as it takes to tell how it ends.
	EndingOf(ctx context.Context, file File) (Ending, error)
}

// Ending is how finished a file looks.
type Ending int

// The endings.
const (
	Whole    Ending = iota
	OpenLine        // the last line has no line break, which some writers never add
	CutShort        // an archive or a record stops midway
)
