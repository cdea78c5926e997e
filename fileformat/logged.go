package fileformat

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/delta"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// loggedFile is a file's statistics from a log.
type loggedFile struct {
	rows int64 // negative if unknown
	// bounds have the table's types, and are only for pruning.
	bounds func(pushdown.Path) pushdown.Bounds
}

// listDelta takes a table's files from its log alone.
func (t *tracker) listDelta(ctx context.Context, folder string) (listing, error) {
	log, err := t.source.deltaLog(ctx, folder)
	if err != nil {
		return listing{}, err
	}
	var previous listing
	if t.latest != nil {
		previous = t.latest.listing
	}
	snapshot, err := delta.Load(ctx, log, previous.delta)
	if err != nil || snapshot == previous.delta {
		return previous, err
	}
	listed := listingOf(snapshot)
	listed.deltaFolder = folder
	return listed, nil
}

func (s *Source) deltaLog(ctx context.Context, folder string) (delta.Table, error) {
	log, err := s.store.List(ctx, path.Join(folder, delta.LogFolder))
	return delta.Table{
		Log: log, Read: s.lend, MaxFiles: maxFiles,
		Locate: func(name string) (string, error) {
			if _, absolute := cleanAbsolute(name); !absolute {
				name = "./" + path.Join(folder, name)
			}
			return s.roots.relative(name)
		},
	}, err
}

func loggedEntry(file delta.File) storage.Entry {
	version := fmt.Sprintf("%s%d.%d", loggedVersion, file.Size, file.Modified.UnixMilli())
	return storage.Entry{
		Object: storage.Object{Path: file.Path, Size: file.Size, Modified: file.Modified, Version: version}, Name: path.Base(file.Path),
	}
}

func listingOf(snapshot *delta.Snapshot) listing {
	listed := listing{format: formatParquet, delta: snapshot, files: make([]storage.Entry, len(snapshot.Files))}
	for i, file := range snapshot.Files {
		listed.files[i] = loggedEntry(file)
	}
	listed.rules = partitioning.Rules{Off: len(snapshot.PartitionColumns) == 0, Roots: map[string]string{}, Declared: columnsOf(snapshot.Columns)}
	for _, files := range [][]delta.File{snapshot.Removed, snapshot.Files} {
		for i := 0; i < len(files) && !listed.rules.Off; i++ {
			listed.rules.Roots[files[i].Path] = partitioning.Name(snapshot.PartitionColumns, files[i].Partition)
		}
	}
	return listed
}

func columnsOf(fields []arrow.Field) (columns []partitioning.Column) {
	for _, field := range fields {
		columns = append(columns, partitioning.Column{Name: field.Name, Type: pushdown.TypeOf(field)})
	}
	return columns
}

// loggedFiles parses a file's bounds only when a filter first asks for them.
func loggedFiles(snapshot *delta.Snapshot) map[string]*loggedFile {
	files := make(map[string]*loggedFile, len(snapshot.Files))
	for _, file := range snapshot.Files {
		parsed := sync.OnceValue(func() delta.Statistics { return delta.ParseStatistics(file.Statistics, snapshot.Columns) })
		files[file.Path] = &loggedFile{
			rows:   delta.ParseStatistics(file.Statistics, nil).Rows,
			bounds: func(column pushdown.Path) pushdown.Bounds { return parsed().Bounds(column) },
		}
	}
	return files
}

// lend opens one version of a file for as long as use runs.
func (s *Source) lend(ctx context.Context, entry storage.Entry, use func(io.ReaderAt) error) error {
	if entry.Err != nil {
		return entry.Err
	}
	file, err := s.open(ctx, entry.Object, nil)
	if err != nil {
		return err
	}
	defer file.close()
	return s.conclude(ctx, entry.Object, use(file.reader()))
}

// loggedVersion starts the Version of a file that is known only from a log.
const loggedVersion = "logged:"

// loggedStore also reads such files. A log's files are never rewritten, so one
// of the right size is the right one.
type loggedStore struct{ storage.Store }

func (s loggedStore) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	if strings.HasPrefix(object.Version, loggedVersion) {
		var err error
		if object, err = s.stored(ctx, object); err != nil {
			return nil, err
		}
	}
	return s.Store.Open(ctx, object)
}

func (s loggedStore) Check(ctx context.Context, object storage.Object) error {
	if _, remote := s.Store.(io.Closer); !remote && strings.HasPrefix(object.Version, loggedVersion) { // remote reads are pinned
		_, err := s.stored(ctx, object)
		return err
	}
	return s.Store.Check(ctx, object)
}

func (s loggedStore) stored(ctx context.Context, object storage.Object) (storage.Object, error) {
	entry, err := s.Stat(ctx, object.Path)
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound:
		err = pushdown.Errorf(pushdown.FailedPrecondition,
			"file %q is in the Delta log but not in storage; run the query again, or restore the file", object.Path)
	case err == nil && entry.Err != nil:
		err = entry.Err
	case err == nil && entry.Size != object.Size:
		err = pushdown.Errorf(pushdown.DataLoss, "file %q has %d bytes, but %d in the Delta log", object.Path, entry.Size, object.Size)
	}
	return entry.Object, err
}
