package listing

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Lister reads the folders of one source.
type Lister struct {
	Store *filestore.Store
	// Logs are the table formats to look out for.
	Logs []*tableformat.Format
}

// Contents is the entries of one folder.
type Contents struct {
	Files, Folders []storage.Entry
	Hidden         []storage.Entry     // those with hidden names that may be data
	Log            *tableformat.Format // if the folder is a table with a log
	Journaled      bool
	IsSchema       bool // it has the marker
}

// SchemaMarker is an empty file that makes its folder a schema, even without tables.
const SchemaMarker = journal.Folder + "_schema"

// List sorts out one folder.
func (l *Lister) List(ctx context.Context, folder string) (Contents, error) {
	entries, err := l.Store.List(ctx, folder)
	found := Contents{Files: entries[:0]}
	for _, entry := range entries {
		found.Log = cmp.Or(found.Log, l.logAt(ctx, entry))
		found.Journaled = found.Journaled || entry.Name == journal.Folder
		found.IsSchema = found.IsSchema || entry.Name == SchemaMarker
		switch {
		case partitioning.Hidden(entry.Name) && (!entry.Folder || partitioning.HiddenFolder(entry.Name)):
			if l.mayHideData(entry) {
				found.Hidden = append(found.Hidden, entry)
			}
		case entry.Folder:
			found.Folders = append(found.Folders, entry)
		default:
			found.Files = append(found.Files, entry)
		}
	}
	return found, err
}

// bookkeeping starts the names of the folders where writers keep uncommitted files.
var bookkeeping = []string{journal.Folder, "_temporary", "_tmp", "_task_tmp", "_impala_insert_staging", "_checkpoint", "__"}

// mayHideData picks the hidden names that are worth reporting.
func (l *Lister) mayHideData(entry storage.Entry) bool {
	startsWith := func(prefix string) bool { return strings.HasPrefix(entry.Name, prefix) }
	if entry.Folder {
		return startsWith("_") && !slices.ContainsFunc(bookkeeping, startsWith) &&
			!slices.ContainsFunc(l.Logs, func(log *tableformat.Format) bool { return startsWith(log.Marker) })
	}
	return FormatByName(entry.Name) != nil && !MayBeNote(entry.Name) && !startsWith("._")
}

// Partitioned reports whether any sub-folder is named key=value.
func (c Contents) Partitioned() bool {
	return slices.ContainsFunc(c.Folders, func(e storage.Entry) bool { return partitioning.IsPartition(e.Name) })
}

// Numbered reports whether there are sub-folders, and all are named as in 2024/01.
func (c Contents) Numbered() bool {
	return len(c.Folders) > 0 &&
		!slices.ContainsFunc(c.Folders, func(e storage.Entry) bool { return !partitioning.IsNumbered(e.Name) })
}

// WithoutBackupFolders keeps a copy saved inside a table from making it a schema.
func (c Contents) WithoutBackupFolders() Contents {
	c.Folders = slices.DeleteFunc(slices.Clone(c.Folders), IsLeftover)
	return c
}

// HasSuffixed picks the folders without data that are tables all the same, so that a
// query learns why it gets no rows from x.parquet.0 and x.parquet.1.
func (c Contents) HasSuffixed() bool {
	return len(c.Folders) == 0 && slices.ContainsFunc(c.Files, func(file storage.Entry) bool { return leftoverIn(file) == suffixed })
}

// FormatOf goes by the name, so that a broken file is still known, and then by
// the first bytes. It returns nil if neither tells.
func (l *Lister) FormatOf(ctx context.Context, file storage.Entry) (*format.Format, error) {
	if of := FormatByName(file.Name); of != nil || file.Err != nil || IsLeftover(file) && file.Name != l.Store.Name() { // unless it is the whole source
		return of, file.Err
	}
	return l.Store.Sniff(ctx, file.Object)
}

// logAt returns the format whose marker an entry is, or nil.
func (l *Lister) logAt(ctx context.Context, entry storage.Entry) *tableformat.Format {
	for _, log := range l.Logs {
		if entry.Name != log.Marker {
			continue
		}
		if log.Proof == nil {
			return log
		}
		inside, _ := l.Store.List(ctx, entry.Path) // a folder that cannot be listed fails its table later
		if slices.ContainsFunc(inside, func(e storage.Entry) bool { return log.Proof(e.Name) }) {
			return log
		}
	}
	return nil
}

// logIn returns the format of a folder's log, or nil, without listing the folder.
func (l *Lister) logIn(ctx context.Context, folder string) (*tableformat.Format, error) {
	found := make([]*tableformat.Format, len(l.Logs))
	err := parallel.Each(ctx, l.Store.Workers(), len(l.Logs), func(i int) error {
		entry, err := l.Store.Stat(ctx, path.Join(folder, l.Logs[i].Marker))
		switch code := pushdown.CodeOf(err); {
		case err == nil, code == pushdown.FailedPrecondition: // it is there, though it cannot be read
			entry.Name = l.Logs[i].Marker
			found[i] = l.logAt(ctx, entry)
		case code != pushdown.NotFound && code != pushdown.PermissionDenied:
			return err
		}
		return nil
	})
	return cmp.Or(found...), err
}

// Enclosing returns the format of a table with a log that the source lies in, or nil.
func (l *Lister) Enclosing(ctx context.Context) *tableformat.Format {
	for _, log := range l.Logs {
		if names, ok := l.Store.Above(ctx, log.Marker); ok && (log.Proof == nil || slices.ContainsFunc(names, log.Proof)) {
			return log
		}
	}
	return nil
}
