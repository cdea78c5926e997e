package pushdown

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Offset is a place in a growing table: for each of its partitions, the position
// of the next item, such as a record or a file. Positions only rise. A partition
// that is left out stands at zero.
type Offset map[string]int64

// Streamer is a Table whose new rows can be read as they come.
type Streamer interface {
	// OpenStream starts or resumes one stream's use of the table. The Stream
	// outlives both this snapshot and ctx.
	OpenStream(ctx context.Context, options StreamOptions) (Stream, error)
}

// StreamOptions is what a stream lends to its source.
type StreamOptions struct {
	// Log holds whatever the source needs to give its offsets a meaning, such as
	// the files that they count. It is empty for a new stream.
	Log Log
	// SkipLost passes over rows that can no longer be read. Without it they are a
	// DataLoss error, which names the choices of the option on_data_loss.
	SkipLost bool
	// Repeat, beside SkipLost, reads input that may hold rows which were read
	// before. Without it such input is passed over too.
	Repeat bool
	// OnLoss must hear of all that SkipLost lets happen, before the stream goes on.
	// It is safe for concurrent use, and syncs before it returns.
	OnLoss func([]Loss) error
	// These are the ends of the last batch that was committed, and of the last that
	// has begun. A new stream has neither.
	Committed, Reached Offset
}

// Loss is input that a stream went on without.
type Loss struct {
	// From and To bound the files or records that were passed over, if any are
	// known, within the sequence that Of names. Each is counted once.
	Of       string
	From, To int64
	Reason   string
}

// Vanished is an error of [Stream.Latest] that comes with a valid offset. It says
// that the table is not there, in a store where an empty table looks the same.
type Vanished struct{ Cause error }

func (v Vanished) Error() string { return v.Cause.Error() }
func (v Vanished) Unwrap() error { return v.Cause }

// Log is a list of entries that survives a crash. A change is synced before it
// returns.
type Log interface {
	Entries() ([][]byte, error)
	Append(entry []byte) error
	// Replace puts these entries in place of all others, at once.
	Replace(entries [][]byte) error
}

// Stream tracks a growing table. One goroutine uses it at a time, but the tables
// and tails that it returns stand alone.
type Stream interface {
	// Initial returns the offset of the oldest rows that the table has.
	Initial(ctx context.Context) (Offset, error)
	// Latest looks for new rows, past any cache, and returns the offset after the
	// last that are complete. An offset once returned means the same for ever.
	Latest(ctx context.Context) (Offset, error)
	// Cut returns how far from start towards end one batch may go. It is past
	// start if end is. A limit that the source cannot measure is an
	// InvalidArgument error, even when start equals end.
	Cut(ctx context.Context, start, end Offset, limit ReadLimit) (Offset, error)
	// Between returns the rows from start up to end, with the table's present
	// columns. A scan of the whole table, in any process, must take the same work
	// as a scan of this one does, and be able to open its splits.
	Between(ctx context.Context, start, end Offset) (Table, error)
	// Commit says that no row before this offset will be asked for again.
	Commit(ctx context.Context, offset Offset) error
	Close() error
}

// SparseStream is a Stream whose positions have gaps, as a compacted topic's do, so
// that the difference of two offsets is no count.
type SparseStream interface {
	// Distance counts the items from one offset up to another.
	Distance(from, to Offset) int64
}

// Resting is a Stream for which each call of Latest has a price, as a request to S3 does.
type Resting interface {
	// Rest is the least that whoever polls it should now wait. It grows while no rows come.
	Rest() time.Duration
}

// ReadLimit bounds a batch. Zero is no bound.
type ReadLimit struct{ Files, Rows int64 }

// Follower is a Stream whose partitions can be read the moment that rows arrive.
// Any other is followed by asking for Latest again and again.
type Follower interface {
	// Partitions names those that exist now, as offsets do.
	Partitions(ctx context.Context) ([]string, error)
	// Follow reads one partition from a position until ctx ends.
	Follow(ctx context.Context, partition string, from int64, options ReadOptions) (Tail, error)
}

// Tail is a reader that never reaches an end. It fetches only a bounded amount
// ahead of Next.
type Tail interface {
	// Next waits for progress. It returns rows, in every column of the table, and
	// the position after them. The batch is nil if the position passed no rows;
	// otherwise the caller releases it.
	Next() (batch arrow.RecordBatch, position int64, err error)
	Close() error
}

// StreamBatch names one batch of one stream.
type StreamBatch struct {
	// Stream is at most 64 letters and digits, and is never used again.
	Stream string
	ID     int64
}

// BatchRecorder is a Writable that honours Write.Batch.
type BatchRecorder interface {
	// LastBatch returns the highest ID of the stream that the table's commits
	// hold, past any cache, and how many rows that write had. With none it is -1.
	LastBatch(ctx context.Context, table TableName, stream string) (id, rows int64, err error)
}
