package kafka

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/twmb/franz-go/pkg/kgo"

	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// batchBytes keeps most batches below the size at which the gateway cuts them.
const batchBytes = 1536 << 10

// recordLists spares a short read from growing a list of its own.
var recordLists = sync.Pool{New: func() any { return new([]record) }}

// reader decodes a span on its caller's goroutine, while a fetcher gets the next chunk.
type reader struct {
	ctx    context.Context
	stop   context.CancelFunc
	chunks <-chan chunk

	span    span
	decoder decoder
	builder *builder
	matches func(*record) bool // nil for all
	left    int64              // rows until the limit

	list    *[]record
	pending []record // the end of list: decoded and wanted, but not yet returned
	decoded int64    // the offset after them
	err     error
}

func (s scan) read(ctx context.Context, wanted span, options pushdown.ReadOptions) *reader {
	ctx, stop := context.WithCancel(ctx)
	chunks, c := make(chan chunk), s.table.source.cluster
	go (&fetcher{span: wanted, cluster: c, name: s.table.name, counters: options.Counters}).run(ctx, chunks)
	return &reader{
		ctx: ctx, stop: stop, chunks: chunks, span: wanted, decoded: wanted.From, left: s.limit,
		decoder: decoder{decompressor: c.decompressor, aborting: map[int64]bool{}},
		builder: &builder{scan: s, schema: s.Schema(), partition: wanted.Partition,
			fields: s.newFields(), allocator: cmp.Or(options.Allocator, memory.DefaultAllocator)},
		matches: s.filters.test(wanted), list: recordLists.Get().(*[]record),
	}
}

func (r *reader) Next() (arrow.RecordBatch, error) {
	for {
		if batch, _, err := r.advance(); batch != nil || err != nil {
			return batch, err
		}
	}
}

// advance waits for at most one fetch. It returns any rows, and the offset after them.
func (r *reader) advance() (batch arrow.RecordBatch, position int64, err error) {
	defer func() { r.err = err }()
	defer pushdown.Recover(&err)
	records, err := r.nextRecords()
	if err == nil && len(records) > 0 {
		batch, err = r.builder.build(records)
	}
	if errors.As(err, new(*textvalue.Outgrown)) {
		err = r.builder.outgrown(r.ctx, r.span, err)
	}
	if len(r.pending) > 0 {
		return batch, r.pending[0].offset, err
	}
	return batch, r.decoded, err
}

// nextRecords returns at most a batch's worth, which last until the next call.
func (r *reader) nextRecords() ([]record, error) {
	if err := cmp.Or(r.err, r.ctx.Err()); err != nil {
		return nil, err
	}
	if r.left == 0 {
		return nil, io.EOF
	}
	if len(r.pending) == 0 {
		if err := r.decode(); err != nil {
			return nil, err
		}
	}
	count, most := 0, int(min(int64(len(r.pending)), r.left, pushdown.BatchRows))
	for size := 0; count < most && size < batchBytes; count++ {
		next := &r.pending[count]
		size += len(next.key) + len(next.value) + len(next.headers)
	}
	records := r.pending[:count]
	r.pending, r.left = r.pending[count:], r.left-int64(count)
	return records, nil
}

// decode fills pending from the chunk at hand, or else from the next.
func (r *reader) decode() error {
	if r.decoded >= r.span.To {
		return io.EOF
	}
	if len(r.decoder.batches) == 0 {
		next, open := <-r.chunks
		if !open {
			return r.ctx.Err()
		} else if next.err != nil {
			return next.err
		}
		r.decoder.start(next)
	}
	clear(*r.list)
	records := (*r.list)[:0]
	for size := 0; len(r.decoder.batches) > 0 && r.decoded < r.span.To; {
		// A batch that would overflow is left for next time, so that no sliver remains.
		if next, _ := firstBatch(r.decoder.batches); size > 0 && size+len(next) > batchBytes {
			break
		}
		more, end, added, err := r.decoder.appendBatch(records)
		if err != nil {
			return r.unreadable(err)
		}
		records, size, r.decoded = r.keepWanted(more, len(records)), size+added, max(r.decoded, end)
	}
	if len(r.decoder.batches) == 0 {
		r.decoded = r.decoder.end
	}
	*r.list, r.pending = records, records
	return nil
}

// keepWanted filters the records from an index on. A batch may reach past either end of the span.
func (r *reader) keepWanted(records []record, from int) []record {
	if from == len(records) || r.matches == nil && records[from].offset >= r.decoded && records[len(records)-1].offset < r.span.To {
		return records
	}
	kept := records[:from]
	for i := from; i < len(records); i++ {
		if each := &records[i]; each.offset >= r.decoded && each.offset < r.span.To && (r.matches == nil || r.matches(each)) {
			kept = append(kept, *each)
		}
	}
	clear(records[len(kept):])
	return kept
}

func (r *reader) unreadable(cause error) error {
	at := place(r.builder.table.name, r.span.Partition, r.decoded)
	if errors.Is(cause, kgo.ErrMaxDecompress) {
		return pushdown.Errorf(pushdown.ResourceExhausted, "%s: the record batch holds more than %d MiB", at, maxBatchBytes>>20)
	}
	return pushdown.Errorf(pushdown.DataLoss, "%s: the record batch is damaged: %v", at, cause)
}

func (r *reader) Close() error {
	r.stop()
	for range r.chunks { //nolint:revive // the fetcher closes it once it has given back its client
	}
	if r.list != nil {
		if b := r.builder; b.found.Members != nil && b.table.layout.values.IsNews(&b.found) {
			b.record(r.span, b.found.String())
		}
		clear((*r.list)[:cap(*r.list)])
		recordLists.Put(r.list)
	}
	r.list, r.pending, r.decoder.chunk = nil, nil, chunk{}
	return nil
}
