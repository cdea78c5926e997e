package output

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/compress"
	"golang.org/x/sync/semaphore"

	"flightgate/pushdown"
)

const (
	// Running jobs have about maxJobBytes of rows among them.
	maxJobBytes = 72 << 20
	// maxJobs is above most core counts, as small files mostly wait for the disk.
	maxJobs = 8
	// parallelRows is the least that repays a goroutine for each core.
	parallelRows = 4096
	spareBuffers = 3
)

// job adds rows to a partition's files: those of segments, then the rest.
type job struct {
	partition *partition
	segments  []segment
	rest      *buffer
	// last closes the file afterwards.
	last bool
}

// jobs encode and write in the background. The first failure stops them all.
type jobs struct {
	options    Options
	schema     *schema
	codec      compress.Codec
	fileBytes  int64
	groupBytes int
	spill      *spill

	room     *semaphore.Weighted
	running  sync.WaitGroup
	spare    chan *buffer
	creating sync.Mutex
	failed   atomic.Pointer[error]
}

func newJobs(options Options, s *schema, codec compress.Codec) *jobs {
	fileBytes := cmp.Or(max(options.TargetFileBytes, 0), defaultFileBytes)
	return &jobs{
		options: options, schema: s, codec: codec, fileBytes: fileBytes, groupBytes: int(min(maxGroupBytes, fileBytes)),
		room: semaphore.NewWeighted(maxJobBytes), spare: make(chan *buffer, spareBuffers),
	}
}

func (j *jobs) setFailure(err error) { j.failed.CompareAndSwap(nil, &err) }

func (j *jobs) failure() error {
	if err := j.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// attempt does some work unless the write has failed, and keeps its failure.
func (j *jobs) attempt(work func() error) {
	err := j.failure()
	if err == nil {
		err = func() (err error) {
			defer pushdown.Recover(&err)
			return work()
		}()
	}
	if err != nil {
		j.setFailure(err)
	}
}

// newBuffer reuses the memory of a row group for rows that may fill one.
func (j *jobs) newBuffer(large bool) *buffer {
	if large {
		select {
		case b := <-j.spare:
			return b
		default:
		}
	}
	return &buffer{columns: make([]column, len(j.schema.leaves))}
}

func (j *jobs) recycle(b *buffer) {
	if _, held := b.size(); b.reserved && held <= 2*j.groupBytes {
		select {
		case j.spare <- b:
		default:
		}
	}
}

func (j *jobs) isGroup(rows, bytes int) bool { return rows >= maxGroupRows || bytes >= j.groupBytes }

// start waits for room for a job of some bytes.
func (j *jobs) start(work job, bytes int) {
	weight := int64(min(max(bytes, maxJobBytes/maxJobs), maxJobBytes/2))
	_ = j.room.Acquire(context.Background(), weight) // fails only with its context
	previous, turn := work.partition.turn, make(chan struct{})
	work.partition.turn = turn
	j.running.Go(func() {
		defer j.room.Release(weight)
		defer close(turn)
		if previous != nil {
			<-previous
		}
		j.attempt(func() error { return j.run(work) })
	})
}

func (j *jobs) run(work job) error {
	p, rows := work.partition, work.rest
	if len(work.segments) > 0 {
		rows = j.newBuffer(true)
		rows.reserved = true // as loading gives it that room
		if err := j.replay(p, work.segments, rows); err != nil {
			return err
		}
		if work.rest != nil {
			rows.appendBuffer(work.rest)
		}
	}
	if rows != nil && rows.rows > 0 {
		if err := j.writeGroup(p, rows); err != nil {
			return err
		}
		j.recycle(rows)
	}
	if work.last && p.file != nil {
		return closeFile(p)
	}
	return nil
}

// replay writes the full row groups in some segments, and leaves the rest in rows.
func (j *jobs) replay(p *partition, segments []segment, rows *buffer) error {
	for i, saved := range segments {
		if err := cmp.Or(j.failure(), j.spill.load(rows, saved)); err != nil {
			return err
		}
		if used, _ := rows.size(); j.isGroup(rows.rows, used) && i < len(segments)-1 {
			if err := j.writeGroup(p, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeGroup empties a buffer into a partition's file.
func (j *jobs) writeGroup(p *partition, rows *buffer) error {
	defer rows.reset()
	// A buffer that had to wait for a file may hold several groups.
	for rest := (buffer{columns: append([]column(nil), rows.columns...), rows: rows.rows}); rest.rows > 0; {
		used, _ := rest.size()
		groups := max(1, rest.rows/maxGroupRows, used/j.groupBytes)
		count := (rest.rows + groups - 1) / groups
		chunks := j.encode(&rest, count)
		if err := j.ensureFile(p); err != nil {
			return err
		}
		size := p.file.addGroup(chunks, count)
		err := p.file.failed()
		if err == nil && p.file.size+size/2 >= j.fileBytes {
			err = closeFile(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// encode takes some rows off the front of a buffer, a column to a core.
func (j *jobs) encode(from *buffer, rows int) []*chunk {
	chunks := make([]*chunk, len(from.columns))
	var next atomic.Int64
	work := func() error {
		for i := int(next.Add(1)) - 1; i < len(chunks) && j.failure() == nil; i = int(next.Add(1)) - 1 {
			l, taken := j.schema.leaves[i], from.columns[i]
			if rows < from.rows {
				taken = l.cutPage(&from.columns[i], rows).column
			}
			chunks[i] = encodeChunk(l, j.codec, taken, rows)
		}
		return j.failure()
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(chunks)-1, rows/parallelRows) {
		workers.Go(func() { j.attempt(work) })
	}
	j.attempt(work)
	workers.Wait()
	from.rows -= rows
	return chunks
}

func (j *jobs) ensureFile(p *partition) error {
	if p.file != nil || j.failure() != nil {
		return j.failure()
	}
	j.creating.Lock()
	defer j.creating.Unlock()
	target, err := j.options.Create(p.values)
	if err == nil {
		p.file = newFile(target, j.schema)
	}
	return err
}

func closeFile(p *partition) error {
	if err := p.file.finish(); err != nil {
		return err
	}
	target := p.file.target
	p.file = nil
	return target.Close()
}
