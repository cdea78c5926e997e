package output

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Options describe one write.
type Options struct {
	// Schema is that of the batches.
	Schema *arrow.Schema
	// FileSchema is the table's columns but those of PartitionBy. Those that
	// Schema lacks are written as NULL.
	FileSchema  []arrow.Field
	PartitionBy []string
	// Compression is a codec's name, or "" for Zstandard.
	Compression string
	// TargetFileBytes is the size at which a file ends, or 0 for the default.
	TargetFileBytes int64
	Allocator       memory.Allocator
	SpillDir        string
	// Create makes one new file of a partition; Close makes it durable. Calls
	// never overlap, but several files are written at once.
	Create func(values []pushdown.Value) (io.WriteCloser, error)
}

// Writer takes one write's rows.
type Writer struct{}

// New checks the options.
func New(Options) (*Writer, error) {
	return nil, pushdown.Errorf(pushdown.Unimplemented, "Parquet files cannot be written yet")
}

// Write borrows a batch.
func (*Writer) Write(arrow.RecordBatch) error { return nil }

// Finish writes and closes every file.
func (*Writer) Finish() error { return nil }

// Abort frees everything.
func (*Writer) Abort() {}
