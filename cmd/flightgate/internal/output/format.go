package output

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/pushdown"
)

// Format names a way to write rows.
type Format string

// The formats.
const (
	Table       Format = "table"
	CSV         Format = "csv"
	JSON        Format = "json"
	JSONLines   Format = "jsonl"
	Parquet     Format = "parquet"
	Arrow       Format = "arrow" // the IPC file format
	arrowStream Format = "arrows"
)

var formatByExtension = map[string]Format{
	".txt": Table, ".csv": CSV, ".json": JSON, ".jsonl": JSONLines, ".ndjson": JSONLines,
	".parquet": Parquet, ".arrow": Arrow, ".feather": Arrow, ".arrows": arrowStream,
}

// Choose settles the format from the one named, if any, and the path written
// to, which is empty for standard output.
func Choose(named Format, path string) (Format, error) {
	implied := formatByExtension[strings.ToLower(filepath.Ext(path))]
	switch {
	case named == Arrow && (path == "" || implied == arrowStream):
		return arrowStream, nil
	case named != "":
		return named, nil
	case path == "":
		return Table, nil
	case implied == "":
		return "", fmt.Errorf("the name %q does not tell the format; add --format", path)
	}
	return implied, nil
}

// IsBinary reports whether the format is unfit for a terminal.
func (f Format) IsBinary() bool { return f == Parquet || f == Arrow || f == arrowStream }

// encoder turns batches into one format's bytes.
type encoder interface {
	Write(arrow.RecordBatch) error
	// Close writes what marks the result as complete.
	Close() error
}

// Writer writes one result: Start, any number of Write, then Finish or Abort.
type Writer struct {
	format     Format
	out        *bufio.Writer
	sent       *watchedWriter
	onTerminal bool
	encoder    encoder
}

// NewWriter returns a Writer that never closes out.
func NewWriter(format Format, out io.Writer) *Writer {
	sent := &watchedWriter{Writer: out}
	return &Writer{format: format, out: bufio.NewWriterSize(sent, 256<<10), sent: sent, onTerminal: IsTerminal(out)}
}

type watchedWriter struct {
	io.Writer
	used bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.used = true
	return w.Writer.Write(p)
}

// Retract ends an unfinished result as if it had never begun, if nobody can have seen any of it.
func (w *Writer) Retract() bool {
	file, isFile := w.sent.Writer.(*File)
	return !w.sent.used || isFile && file.Rewind()
}

// Start takes the result's schema.
func (w *Writer) Start(schema *arrow.Schema) (err error) {
	defer pushdown.Recover(&err)
	w.encoder, err = w.newEncoder(schema)
	return err
}

func (w *Writer) newEncoder(schema *arrow.Schema) (encoder, error) {
	if w.onTerminal && w.format.IsBinary() {
		return nil, ErrNotForTerminal
	}
	switch w.format {
	case Table:
		return newTable(w.out, schema), nil
	case CSV:
		return newCSV(w.escaping(Escape), schema)
	case JSON, JSONLines:
		return newJSON(w.escaping(escapeJSON), schema, w.format == JSON), nil
	case Parquet:
		return newParquet(w.out, schema)
	case Arrow:
		return ipc.NewFileWriter(w.out, ipc.WithSchema(schema))
	case arrowStream:
		return ipc.NewWriter(w.out, ipc.WithSchema(schema)), nil
	}
	return nil, fmt.Errorf("there is no format %q", w.format)
}

// escaping leaves what goes to a file or a pipe exact.
func (w *Writer) escaping(escape func(string) string) io.Writer {
	if !w.onTerminal {
		return w.out
	}
	return escapedLines{w.out, escape}
}

// Write adds a batch, which the caller keeps.
func (w *Writer) Write(batch arrow.RecordBatch) (err error) {
	defer pushdown.Recover(&err)
	if err := w.encoder.Write(batch); err != nil || batch.NumRows() == 0 {
		return err
	}
	// Flushing whole batches leaves no half row behind a failure.
	return w.out.Flush()
}

// Finish completes the result.
func (w *Writer) Finish() (err error) {
	defer pushdown.Recover(&err)
	if err := w.encoder.Close(); err != nil {
		return err
	}
	return w.out.Flush()
}

// Abort ends a failed result so that, where the format allows, no reader takes
// it for a whole one.
func (w *Writer) Abort() {
	if w.format == arrowStream && w.encoder != nil {
		_, _ = w.out.WriteString(unfinishedMessage)
		_ = w.out.Flush()
	}
}
