package tableformat

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// MaxFiles is the most files that a table may have.
const MaxFiles = 2_000_000

// Snapshot is one version of a table.
type Snapshot interface {
	Manifest() *Manifest
	// Schema is apart from the manifest, since a table that cannot be read must still
	// be dropped, and its files guarded.
	Schema() (*Schema, error)
	// Statistics returns what is recorded of a file, or nil.
	Statistics(path string) *Statistics
	// Same reports whether another snapshot is of the same version.
	Same(other Snapshot) bool
	// Outdated reports a commit that must show at once, though the listings that the
	// snapshot came from are still trusted. It is true in doubt.
	Outdated(ctx context.Context) bool
}

// Manifest lists the files of a snapshot.
type Manifest struct {
	Format *format.Format
	// Files are in order of path. One that cannot be read is among them, with its
	// error, so that the queries which need it fail.
	Files   []storage.Entry
	Skipped []Skipped
	// Bucketed is the name of a file that Spark wrote as one of a set of buckets, if there is any.
	Bucketed string
	// Log is the format whose log, in Folder, named the files. It is nil for a listing.
	Log    *Format
	Folder string
	// Created says that the gateway made the table, with these Properties.
	Created    bool
	Properties map[string]string
	// Memory is roughly the bytes that the snapshot holds beside these lists.
	Memory int64
}

// Find returns the file at a path.
func (m *Manifest) Find(path string) (storage.Entry, bool) {
	at, found := slices.BinarySearchFunc(m.Files, path, func(file storage.Entry, path string) int { return strings.Compare(file.Path, path) })
	if !found {
		return storage.Entry{}, false
	}
	return m.Files[at], true
}

// Skipped is a path that gives no rows to any table, and why.
type Skipped struct{ Path, Reason string }

// DescribeSkipped names the first few in one line.
func DescribeSkipped(skipped []Skipped) string {
	const most = 10
	var parts []string
	for _, skip := range skipped[:min(len(skipped), most)] {
		parts = append(parts, fmt.Sprintf("%q (%s)", skip.Path, skip.Reason))
	}
	if len(skipped) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(skipped)-most))
	}
	return strings.Join(parts, ", ")
}

// Schema is the columns of a snapshot.
type Schema struct {
	// Columns is nil if the files decide them. Otherwise Origin says where they come from.
	Columns []arrow.Field
	Origin  string
	// Added come after the columns that the files decide, whether or not a file has them.
	Added []arrow.Field
	// Order, if it has all of those columns, says how they follow each other.
	Order []arrow.Field
	// Keys are the partition columns, outermost first. Columns may leave them out.
	Keys        []partitioning.Column
	Partitioner Partitioner
}

// Partitioner places files, even those that have lately left the table, since a
// stream may have yet to read them.
type Partitioner interface {
	// Partition returns a name that the files of one partition share, or "" if there are no keys.
	Partition(path string) string
	// Values returns a file's value for each key.
	Values(path string) ([]pushdown.Value, error)
}

// Statistics is what a log says of one file.
type Statistics struct {
	// Rows is negative if it is not known.
	Rows int64
	// Bounds are in the table's types, and only for pruning. This is a function so that
	// a format can put off parsing them until a filter asks.
	Bounds func(column pushdown.Path) pushdown.Bounds
	// Deletes are the files that mark some of its rows as deleted.
	Deletes []storage.Object
}

// HasDeletes reports whether a file stores rows that the table no longer has. Its bounds
// then still enclose the others, but no count, least or greatest value is exact.
func (s *Statistics) HasDeletes() bool { return s != nil && len(s.Deletes) > 0 }

// loggedVersion starts the Version of a file that is known only from a log.
const loggedVersion = "logged:"

// LoggedFile describes a file that a log names. Such files are never rewritten, so
// one of the right size is the right one.
func LoggedFile(name string, size int64, modified time.Time) storage.Entry {
	version := fmt.Sprintf("%s%d.%d", loggedVersion, size, modified.UnixMilli())
	return storage.Entry{Object: storage.Object{Path: name, Size: size, Modified: modified, Version: version}, Name: path.Base(name)}
}

// IsLogged reports whether [LoggedFile] described a file.
func IsLogged(file storage.Object) bool { return strings.HasPrefix(file.Version, loggedVersion) }

// KeysNamed returns some of a table's columns as its partition columns.
func KeysNamed(columns []arrow.Field, names []string) ([]partitioning.Column, error) {
	var named []arrow.Field
	for _, name := range names {
		at := pushdown.FindName(columns, name)
		if at < 0 || pushdown.FindName(named, name) >= 0 {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "the partition column %q must be a column of the table, and be named once", name)
		}
		named = append(named, columns[at])
	}
	return partitioning.ColumnsOf(named), nil
}
