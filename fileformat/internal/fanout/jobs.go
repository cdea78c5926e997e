package fanout

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"flightgate/fileformat/format"
	"flightgate/internal/room"
	"flightgate/pushdown"
)

const (
	// Running jobs have about maxJobBytes of rows among them.
	maxJobBytes = 72 << 20
	// maxJobs is above most core counts, as small files mostly wait for the disk.
	maxJobs      = 8
	spareBuffers = 3
	// A job takes its rows' memory again to encode them, and encoderBytes.
	encoderBytes = 1 << 20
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
	options   Options
	encoding  format.Encoding
	fileBytes int64
	unitBytes int
	spill     *spill

	slots    *semaphore.Weighted
	memory   *room.Jobs
	running  sync.WaitGroup
	spare    chan *buffer
	creating sync.Mutex
	failed   atomic.Pointer[error]
}

func newJobs(options Options, encoding format.Encoding) *jobs {
	fileBytes := cmp.Or(max(options.TargetFileBytes, 0), DefaultFileBytes)
	memory := options.Room.NewJobs()
	return &jobs{
		options: options, encoding: encoding, fileBytes: fileBytes, unitBytes: int(min(MaxUnitBytes, fileBytes, max(memory.Room()/4, encoderBytes))),
		slots: semaphore.NewWeighted(maxJobBytes), memory: memory, spare: make(chan *buffer, spareBuffers),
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
	if j.failure() != nil {
		return
	}
	if _, err := pushdown.Recovering(func() (any, error) { return nil, work() }); err != nil {
		j.setFailure(err)
	}
}

// newBuffer reuses the memory of a unit for rows that may fill one.
func (j *jobs) newBuffer(large bool) *buffer {
	if large {
		if b := j.takeSpare(); b != nil {
			return b
		}
	}
	return &buffer{Rows: j.encoding.NewRows()}
}

func (j *jobs) takeSpare() *buffer {
	select {
	case b := <-j.spare:
		_, held := b.size()
		j.options.Room.Add(-int64(held))
		return b
	default:
		return nil
	}
}

func (j *jobs) dropSpares() {
	for j.takeSpare() != nil {
		continue
	}
}

func (j *jobs) recycle(b *buffer) {
	if _, held := b.size(); b.reserved && held <= 2*j.unitBytes && j.options.Room.Take(int64(held)) {
		select {
		case j.spare <- b:
		default:
			j.options.Room.Add(-int64(held))
		}
	}
}

func (j *jobs) isUnit(rows, bytes int) bool { return rows >= MaxUnitRows || bytes >= j.unitBytes }

// start waits for room for a job of some bytes.
func (j *jobs) start(work job, bytes int) {
	weight := int64(min(max(bytes, maxJobBytes/maxJobs), maxJobBytes/2))
	_ = j.slots.Acquire(context.Background(), weight) // fails only with its context
	done, err := j.memory.Start(2*int64(min(bytes, 2*j.unitBytes)) + encoderBytes)
	if err != nil {
		j.slots.Release(weight)
		j.setFailure(err)
		return
	}
	previous, turn := work.partition.turn, make(chan struct{})
	work.partition.turn = turn
	j.running.Go(func() {
		defer j.slots.Release(weight)
		defer done()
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
	if rows != nil && rows.Count > 0 {
		if err := j.writeUnit(p, rows); err != nil {
			return err
		}
		j.recycle(rows)
	}
	if work.last && p.file != nil {
		return p.closeFile()
	}
	return nil
}

// replay writes the full units in some segments, and leaves the rest in rows.
func (j *jobs) replay(p *partition, segments []segment, rows *buffer) error {
	segments, err := j.spill.unfold(segments)
	if err != nil {
		return err
	}
	for i, each := range segments {
		if err := cmp.Or(j.failure(), j.spill.load(rows, each)); err != nil {
			return err
		}
		if used, _ := rows.size(); j.isUnit(rows.Count, used) && i < len(segments)-1 {
			if err := j.writeUnit(p, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeUnit empties a buffer into a partition's file.
func (j *jobs) writeUnit(p *partition, rows *buffer) error {
	defer rows.reset()
	// A buffer that had to wait for a file may hold several units.
	for rest := (buffer{Rows: format.Rows{Count: rows.Count, Streams: slices.Clone(rows.Streams)}}); rest.Count > 0; {
		used, _ := rest.size()
		units := max(1, rest.Count/MaxUnitRows, used/j.unitBytes)
		unit, err := j.encoding.Encode(&rest.Rows, (rest.Count+units-1)/units)
		if err == nil {
			err = j.addUnit(p, unit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// file is one that is being written.
type file struct {
	format.FileWriter
	target io.Closer
	size   int64
}

// addUnit ends the file if that leaves it nearer to its target than another such
// unit would.
func (j *jobs) addUnit(p *partition, unit format.EncodedUnit) (err error) {
	if err := j.ensureFile(p); err != nil {
		return err
	}
	before := p.file.size
	if p.file.size, err = p.file.Add(unit); err != nil || p.file.size+(p.file.size-before)/2 < j.fileBytes {
		return err
	}
	return p.closeFile()
}

func (j *jobs) ensureFile(p *partition) error {
	if p.file != nil || j.failure() != nil {
		return j.failure()
	}
	j.creating.Lock()
	defer j.creating.Unlock()
	target, err := j.options.Create(p.values)
	if err == nil {
		p.file = &file{FileWriter: j.encoding.NewFile(target), target: target}
	}
	return err
}

func (p *partition) closeFile() error {
	if err := p.file.Finish(); err != nil {
		return err
	}
	target := p.file.target
	p.file = nil
	return target.Close()
}
