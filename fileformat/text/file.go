package text

import (
	"context"
	"io"
	"path"
	"strings"
)

// The formats.
const (
	formatCSV  = "csv"
	formatTSV  = "tsv"
	formatJSON = "json"
	formatText = "text"
)

var formatsByExtension = map[string]string{
	".csv": formatCSV, ".tsv": formatTSV, ".tab": formatTSV,
	".json": formatJSON, ".jsonl": formatJSON, ".ndjson": formatJSON,
	".txt": formatText, ".text": formatText,
}

// FormatOf returns "csv", "tsv", "json" or "text" by a name's extension, which
// .gz or .zst may follow.
func FormatOf(name string) (format string, ok bool) {
	name = strings.ToLower(name)
	if compressedName(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	format, ok = formatsByExtension[path.Ext(name)]
	return format, ok
}

func compressedName(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".gz", ".gzip", ".zst", ".zstd":
		return true
	}
	return false
}

// File is one version of a file. Name appears in errors.
type File struct {
	Name string
	Size int64
	Open func(ctx context.Context) (Content, error)
}

// Content is a file's bytes as they are stored.
type Content interface {
	io.ReaderAt
	io.Closer
}

// Request says what to read of a file.
type Request struct {
	// Columns may be empty, to count rows.
	Columns []string
	// Limit, if positive, is how many rows are enough.
	Limit int64
}
