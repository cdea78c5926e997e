package fileformat

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const notParquet = "not a Parquet file"

var (
	parquetExtensions = []string{".parquet", ".parq", ".pq", ".pqt"}
	// otherData marks rows that a table would lose if the file were passed over.
	otherData = []string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".orc", ".avro", ".arrow", ".feather",
		".gz", ".zst", ".bz2", ".snappy", ".deflate", ".lz4"}
	documents = []string{"readme", "license", "licence", "notice", "changelog", "makefile"}
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func namedParquet(file storage.Entry) bool {
	return !file.Folder && slices.Contains(parquetExtensions, extension(file.Name))
}

// namedData reports whether a name alone says that a file holds rows. Hive
// gives its files no extension.
func namedData(name string) bool {
	if ext := extension(name); ext != "" {
		return slices.Contains(otherData, ext)
	}
	return !slices.Contains(documents, strings.ToLower(name))
}

// isParquet goes by the name, so that a broken file is still known, and then
// by the first bytes.
func (s *Source) isParquet(ctx context.Context, file storage.Entry) (bool, error) {
	if namedParquet(file) || file.Err != nil {
		return file.Err == nil, file.Err
	}
	if known, ok := s.sniffed.get(versionOf(file.Object)); ok {
		return known, nil
	}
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
	s.sniffed.put(versionOf(file.Object), found, 0)
	return found, nil
}

// tableLog is a folder whose presence means that a listing is not the table.
type tableLog struct {
	folder, format string
	// proof, if set, must hold for a name in the folder.
	proof func(name string) bool
}

var tableLogs = []tableLog{
	{folder: "_delta_log", format: "a Delta Lake table"},
	{folder: ".hoodie", format: "a Hudi table"},
	{folder: "_spark_metadata", format: "a Spark streaming output (_spark_metadata)"},
	{folder: "metadata", format: "an Iceberg table", proof: func(name string) bool {
		return strings.Contains(name, ".metadata.json") || name == "version-hint.text"
	}},
}

func refuseFormat(subject, format string) error {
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

// contents is the visible entries of one folder.
type contents struct {
	files, folders []storage.Entry
	format         string // of the folder's table log, if it has one
}

func (s *Source) list(ctx context.Context, folder string) (contents, error) {
	entries, err := s.store.List(ctx, folder)
	found := contents{files: entries[:0]}
	for _, entry := range entries {
		if format := s.logFormat(ctx, entry); format != "" {
			found.format = format
		}
		switch {
		case partitioning.Hidden(entry.Name):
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
