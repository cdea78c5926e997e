package tableformat

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Format is a table format that keeps a log, so that a listing of its folder is
// not the table. There is one value of each, so pointers compare.
type Format struct {
	// Name is its value of the option format.
	Name string
	// Title is for messages, as in "a Delta Lake table".
	Title string
	// Marker is the sub-folder that each of its tables has.
	Marker string
	// Proof, if set, must hold for a name in that folder.
	Proof func(name string) bool
	// Loader is nil for a format that is only detected, so as to refuse its tables.
	Loader Loader
}

// Refuse is the error for reading a table's files without its log. The subject leads
// up to the title, as "the path lies inside" does.
func (f *Format) Refuse(subject string) error {
	const risk = "read as plain files it could return deleted or uncommitted rows"
	if f.Loader == nil {
		return pushdown.Errorf(pushdown.Unimplemented, "%s %s, which is not supported: "+risk+"; export it to plain Parquet", subject, f.Title)
	}
	return pushdown.Errorf(pushdown.FailedPrecondition, "%s %s: "+risk+"; read that table's own folder, with the format %s", subject, f.Title, f.Name)
}

// Loader reads the tables of a format.
type Loader interface {
	// Load returns the newest snapshot. previous is an earlier one of the table, or
	// nil. It may be of another format, and only serves to save work.
	Load(ctx context.Context, table Table, previous Snapshot) (Snapshot, error)
}

// Table says where a table is.
type Table struct {
	Store Store
	// Path is its folder or its one file, and is empty if Options alone say where it is.
	Path   string
	IsFile bool
	// AdHoc says that a query gave the paths, which then may not name hidden files.
	AdHoc   bool
	Options *Options
}

// Store is the files of a source.
type Store interface {
	// List returns a folder's entries in order of name.
	List(ctx context.Context, folder string) ([]storage.Entry, error)
	// Read opens one version of a file for as long as use runs, and names it in errors.
	Read(ctx context.Context, file storage.Entry, use func(io.ReaderAt) error) error
	// Within returns a URL, or a path that is absolute or starts from a folder, as the
	// store spells it. It refuses one outside the source.
	Within(folder, path string) (string, error)
}

// Options are what a user has said about a table. The zero value is the defaults.
type Options struct {
	// At most one of these is set. With neither, the data decides.
	FileFormat  *format.Format
	TableFormat *Format
	// FileOptions belong to the files' format.
	FileOptions format.Options

	Paths      []string
	BasePath   string
	NullMarker string
	// Partitions gives the location of each listed partition, by a name such
	// as day=2024-01-02/region=eu.
	Partitions   map[string]string
	NoPartitions bool
	// WholePath makes columns of the key=value folders above a path, too.
	WholePath bool

	Schema      []arrow.Field
	MergeSchema Merge
	// Types has the columns whose types the user chose. The others keep theirs.
	Types []arrow.Field
	// TypesInOrder become Types once the names of the first columns are known.
	TypesInOrder []arrow.Field
	// BucketBy is spelt as the user wrote it, and is nil if Buckets is zero.
	BucketBy []string
	Buckets  int
}

// Merge says which files give a table its columns.
type Merge int

// The values of the option merge_schema.
const (
	MergeSample Merge = iota
	MergeAll
	MergeOff
)

// Locations returns the paths and globs that the options give, if any.
func (o *Options) Locations() []string {
	return slices.AppendSeq(slices.Clone(o.Paths), maps.Values(o.Partitions))
}

// Defines reports whether the options say where a table is.
func (o *Options) Defines() bool { return len(o.Paths)+len(o.Partitions) > 0 }

// Retyped returns some columns, with the types that the user chose for any of them.
func (o *Options) Retyped(columns []arrow.Field) []arrow.Field {
	columns = slices.Clone(columns)
	for _, chosen := range o.Types {
		if at := pushdown.FindName(columns, chosen.Name); at >= 0 {
			chosen.Name = columns[at].Name
			columns[at] = chosen
		}
	}
	return columns
}

// Retypes reports whether the user chose a column's type.
func (o *Options) Retypes(column arrow.Field) bool {
	return pushdown.FindName(o.Types, column.Name) >= 0
}
