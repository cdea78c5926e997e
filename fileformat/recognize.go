package fileformat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"

	"flightgate/fileformat/delta"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/text"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	notData     = "not a Parquet, CSV, JSON or text file; a table with the option format can read it"
	holdsNoData = "holds no Parquet, CSV, JSON or text files"
)

var (
	parquetExtensions = []string{".parquet", ".parq", ".pq", ".pqt"}
	compressions      = []string{".gz", ".gzip", ".zst", ".zstd"}
	// unreadData marks rows that a table would lose if the file were passed over.
	unreadData = []string{".orc", ".avro", ".arrow", ".feather", ".bz2", ".xz", ".snappy", ".deflate", ".lz4", ".lzo", ".zip"}
	documents  = []string{"readme", "license", "licence", "notice", "changelog", "makefile", "requirements"}
	// noteWords are in the names of text and JSON files that describe data.
	noteWords = []string{"manifest", "metadata", "meta", "schema", "info", "config", "state", "stats", "summary",
		"datapackage", "note", "notes", "checksums"}
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// stem is a name without its extension, or two of them as in .csv.gz.
func stem(name string) string {
	short := strings.TrimSuffix(name, path.Ext(name))
	if slices.Contains(compressions, extension(name)) && formatByName(name) != "" {
		short = strings.TrimSuffix(short, path.Ext(short))
	}
	return cmp.Or(short, name)
}

func isDocument(name string) bool {
	ext := extension(name)
	return ext == ".md" || (ext == "" || ext == ".txt") && slices.Contains(documents, strings.ToLower(stem(name)))
}

// isBare reports whether a name says nothing of its format, as Hive's do not.
func isBare(name string) bool {
	if slices.Contains(compressions, extension(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return extension(name) == "" && !isDocument(name)
}

// namedNote reports whether a name is that of a note or a manifest.
func namedNote(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(stem(name)), func(r rune) bool { return !unicode.IsLetter(r) })
	return (extension(name) == ".txt" || extension(name) == ".json") &&
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(noteWords, word) })
}

// mayBeNote also takes in any .txt file but a writer's part.
func mayBeNote(name string) bool {
	return namedNote(name) || extension(name) == ".txt" && !strings.HasPrefix(name, "part-")
}

func formatByName(name string) string {
	if slices.Contains(parquetExtensions, extension(name)) {
		return formatParquet
	}
	if format, ok := text.FormatOf(name); ok && !isDocument(name) {
		return format
	}
	return ""
}

// formatOf goes by the name, so that a broken file is still known, and then by
// the first bytes. It returns "" if neither tells.
func (s *Source) formatOf(ctx context.Context, file storage.Entry) (string, error) {
	if format := formatByName(file.Name); format != "" || file.Err != nil {
		return format, file.Err
	}
	if leftoverIn(file) > ordinary && file.Name != s.store.Name() { // unless it is the whole source
		return "", nil
	}
	if ok, err := s.startsAsParquet(ctx, file); !ok {
		return "", err
	}
	return formatParquet, nil
}

// mayBeSniffed picks the files whose content can decide what is a table.
func mayBeSniffed(name string) bool {
	return formatByName(name) == "" && !partitioning.Hidden(name) && leftoverOf(name) == ordinary
}

func (s *Source) startsAsParquet(ctx context.Context, file storage.Entry) (bool, error) {
	if known, ok := s.sniffed.get(versionOf(file.Object)); ok {
		return known, nil
	}
	settled := file.Settled()
	opened, err := s.open(ctx, file.Object, nil)
	if err != nil {
		return false, err
	}
	defer opened.close()
	var magic [4]byte
	if _, err := opened.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	found := string(magic[:]) == "PAR1" || string(magic[:]) == "PARE"
	if settled {
		s.sniffed.put(versionOf(file.Object), found, 0)
	}
	return found, nil
}

// tableLog is a folder whose presence means that a listing is not the table.
type tableLog struct {
	folder, format string
	// proof, if set, must hold for a name in the folder.
	proof func(name string) bool
}

const deltaTable = "a Delta Lake table"

var tableLogs = []tableLog{
	{folder: delta.LogFolder, format: deltaTable},
	{folder: ".hoodie", format: "a Hudi table"},
	{folder: "_spark_metadata", format: "a Spark streaming output (_spark_metadata)"},
	{folder: "metadata", format: "an Iceberg table", proof: func(name string) bool {
		return strings.Contains(name, ".metadata.json") || name == "version-hint.text"
	}},
}

func refuseFormat(subject, format string) error {
	if format == deltaTable {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"%s %s: read as plain files it could return deleted or uncommitted rows; "+
				"read that table's own folder, with the format delta", subject, format)
	}
	return pushdown.Errorf(pushdown.Unimplemented,
		"%s %s, which is not supported: read as plain files it could return deleted or uncommitted rows; "+
			"export it to plain Parquet", subject, format)
}

// enclosingFormat names the format of a logged table that the source lies in.
func (s *Source) enclosingFormat(ctx context.Context) string {
	for _, log := range tableLogs {
		if names, ok := s.store.Above(ctx, log.folder); ok && (log.proof == nil || slices.ContainsFunc(names, log.proof)) {
			return log.format
		}
	}
	return ""
}

// logIn names the format of a folder's table log without listing the folder.
func (s *Source) logIn(ctx context.Context, folder string) (string, error) {
	formats, err := inParallel(ctx, tableLogs, func(log tableLog) (string, error) {
		entry, err := s.store.Stat(ctx, path.Join(folder, log.folder))
		switch pushdown.CodeOf(err) {
		case pushdown.NotFound, pushdown.PermissionDenied:
			return "", nil
		case pushdown.FailedPrecondition: // it is there, though it cannot be read
			err = nil
		}
		if entry.Name = log.folder; err != nil {
			return "", err
		}
		return s.logFormat(ctx, entry), nil
	})
	return cmp.Or(formats...), err
}

// contents is the entries of one folder.
type contents struct {
	files, folders []storage.Entry
	hidden         []storage.Entry // those with hidden names that may be data
	format         string          // of the folder's table log, if it has one
	journaled      bool
}

func (s *Source) list(ctx context.Context, folder string) (contents, error) {
	entries, err := s.store.List(ctx, folder)
	found := contents{files: entries[:0]}
	for _, entry := range entries {
		found.format = cmp.Or(found.format, s.logFormat(ctx, entry))
		found.journaled = found.journaled || entry.Name == journal.Folder
		switch {
		case partitioning.Hidden(entry.Name) && (!entry.Folder || partitioning.HiddenFolder(entry.Name)):
			if mayHideData(entry) {
				found.hidden = append(found.hidden, entry)
			}
		case entry.Folder:
			found.folders = append(found.folders, entry)
		default:
			found.files = append(found.files, entry)
		}
	}
	return found, err
}

func (s *Source) logFormat(ctx context.Context, entry storage.Entry) string {
	for _, log := range tableLogs {
		if entry.Name != log.folder {
			continue
		}
		if log.proof == nil {
			return log.format
		}
		inside, _ := s.store.List(ctx, entry.Path) // a folder that cannot be listed fails its table later
		if slices.ContainsFunc(inside, func(e storage.Entry) bool { return log.proof(e.Name) }) {
			return log.format
		}
	}
	return ""
}

func (c contents) partitioned() bool {
	return slices.ContainsFunc(c.folders, func(e storage.Entry) bool { return partitioning.IsPartition(e.Name) })
}

func (c contents) numbered() bool {
	return len(c.folders) > 0 &&
		!slices.ContainsFunc(c.folders, func(e storage.Entry) bool { return !partitioning.IsNumbered(e.Name) })
}
