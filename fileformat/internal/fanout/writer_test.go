package fanout

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/limits"
	"flightgate/internal/room"
	"flightgate/pushdown"
)

// numbered has the rows (key(id), id, text) for ids from zero.
func numbered(rows int, key func(id int64) int64) arrow.RecordBatch {
	fields := []arrow.Field{field("k", pushdown.BigInt), field("id", pushdown.BigInt), field("text", pushdown.Varchar)}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for id := range int64(rows) {
		builder.Field(0).(*array.Int64Builder).Append(key(id))
		builder.Field(1).(*array.Int64Builder).Append(id * id * 7919)
		builder.Field(2).(*array.StringBuilder).Append("some text")
	}
	return builder.NewRecordBatch()
}

func TestPartitionsInAnyOrder(t *testing.T) {
	const rows = 200_000
	for name, c := range map[string]struct {
		key       func(int64) int64
		fileBytes int64
		files     int
		spills    bool
	}{
		"many, mixed":   {func(id int64) int64 { return id * 7919 % 10_000 }, 0, 10_000, true},
		"large, mixed":  {func(id int64) int64 { return id % 40 }, 60_000, 40, true},
		"large, sorted": {func(id int64) int64 { return id / 5000 }, 60_000, 40, false},
	} {
		t.Run(name, func(t *testing.T) {
			var d disk
			batch := numbered(rows, c.key)
			w := d.writer(t, batch.Schema(), 1, Options{TargetFileBytes: c.fileBytes})
			w.maxHeld = 2 << 20
			check(t, w.Write(batch))
			if w.held > w.maxHeld || (w.spill != nil) != c.spills {
				t.Errorf("%d bytes are held; spilled: %v", w.held, w.spill != nil)
			}
			check(t, w.Finish())
			if len(d.files) != c.files || d.open != 0 || d.mostOpen > maxOpenFiles+maxJobs {
				t.Errorf("%d files, %d still open, %d at once", len(d.files), d.open, d.mostOpen)
			}
			expectRows(t, &d, rows, c.key)
		})
	}
}

// expectRows checks that each partition has its rows of numbered, in order.
func expectRows(t *testing.T, d *disk, rows int64, key func(int64) int64) {
	t.Helper()
	got := map[int64][]int64{}
	for _, f := range d.files {
		for _, batch := range read(t, f.data) {
			got[f.values[0].Int()] = append(got[f.values[0].Int()], batch.Column(0).(*array.Int64).Int64Values()...)
		}
	}
	for id := range rows {
		rest := got[key(id)]
		if len(rest) == 0 || rest[0] != id*id*7919 {
			t.Fatalf("row %d is not next in its partition", id)
		}
		if got[key(id)] = rest[1:]; len(rest) == 1 {
			delete(got, key(id))
		}
	}
	if len(got) > 0 {
		t.Errorf("%d partitions have extra rows", len(got))
	}
}

func TestFilesEndNearTheTarget(t *testing.T) {
	const rows, target = 300_000, 200_000
	var d disk
	zero := func(int64) int64 { return 0 }
	batch := numbered(rows, zero)
	w := d.writer(t, batch.Schema(), 1, Options{TargetFileBytes: target})
	check(t, errors.Join(w.Write(batch), w.Finish()))
	for i, f := range d.files {
		if len(f.data) > target*5/4 || len(f.data) < target*3/4 && i < len(d.files)-1 {
			t.Errorf("file %d has %d bytes", i, len(f.data))
		}
	}
	expectRows(t, &d, rows, zero)
}

func TestEachFailureIsReported(t *testing.T) {
	batch := numbered(30_000, func(id int64) int64 { return id % 3 })
	for failAt := 1; ; failAt++ {
		d := disk{failAt: failAt}
		w := d.writer(t, batch.Schema(), 1, Options{TargetFileBytes: 30_000})
		err := errors.Join(w.Write(batch), w.Finish())
		if d.calls < failAt && err == nil && failAt > 9 {
			return
		}
		if !errors.Is(err, errFull) || d.open != 0 {
			t.Fatalf("call %d failed: got %v, with %d files open", failAt, err, d.open)
		}
	}
}

// lend gives a share of a server with little memory, and what it holds there and on the disk.
func lend(t *testing.T) (_ *room.Share, memory, disk *atomic.Int64) {
	memory, disk = new(atomic.Int64), new(atomic.Int64)
	ctx, end := room.NewPool(limits.NewLive(limits.Limits{Memory: 32 << 20}), t.TempDir()).Lend(t.Context(), room.Account{
		Memory: memory, Disk: func(bytes int64) error { disk.Add(bytes); return nil },
	})
	t.Cleanup(end)
	return room.Of(ctx), memory, disk
}

func TestAbortFreesEverything(t *testing.T) {
	var d disk
	share, memory, spilled := lend(t)
	batch := numbered(300_000, func(id int64) int64 { return id % 30 })
	w := d.writer(t, batch.Schema(), 1, Options{TargetFileBytes: 20_000, Room: share})
	w.maxHeld = 1 << 20
	if check(t, w.Write(batch)); memory.Load() == 0 || spilled.Load() == 0 {
		t.Errorf("%d bytes are counted in memory, and %d on the disk", memory.Load(), spilled.Load())
	}
	w.Abort()
	if len(d.files) == 0 || d.open != 0 || memory.Load() != 0 || spilled.Load() != 0 || w.Finish() == nil {
		t.Errorf("%d of %d files are open, and %d and %d bytes are held", d.open, len(d.files), memory.Load(), spilled.Load())
	}
}

func TestRowsSpillWhenTheServerHasNoRoom(t *testing.T) {
	const rows = 400_000
	var d disk
	share, memory, _ := lend(t)
	key := func(id int64) int64 { return id % 100 }
	batch := numbered(rows, key) // of 9 MB
	w := d.writer(t, batch.Schema(), 1, Options{Room: share})
	if check(t, w.Write(batch.NewSlice(0, rows/4*3))); memory.Load() > 4<<20 {
		t.Errorf("%d bytes are held", memory.Load())
	}
	w.maxHeld = 1 << 10 // so that each partition spills too often to list its segments in memory
	check(t, w.Write(batch.NewSlice(rows/4*3, rows)))
	if p := w.router.partitions[0]; len(p.spilled) > maxSegments || !p.spilled[0].isList {
		t.Errorf("a partition lists %v", p.spilled)
	}
	if check(t, w.Finish()); len(d.files) != 100 || memory.Load() != 0 {
		t.Errorf("%d files; %d bytes are still held", len(d.files), memory.Load())
	}
	expectRows(t, &d, rows, key)
}

func TestRowsFindTheirPartitions(t *testing.T) {
	batch := fromJSON(t, `[{"a":"skipped"}, {"a":"ab","b":"","on":true,"n":1,"x":0}, {"a":"a","b":"b","on":true,"n":1,"x":1},
		{"a":"ab","on":true,"n":1,"x":2}, {"a":"ab","b":"","on":false,"n":1,"x":3}, {"a":"ab","b":"","on":true,"n":257,"x":4},
		{"a":"ab","b":"","on":true,"n":1,"x":5}]`,
		field("a", pushdown.Varchar), field("b", pushdown.Varchar), field("on", pushdown.Boolean), field("n", pushdown.SmallInt), field("x", pushdown.Integer))
	var d disk
	w := d.writer(t, batch.Schema(), 4, Options{})
	check(t, errors.Join(w.Write(batch.NewSlice(1, batch.NumRows())), w.Finish()))
	var got []string
	for _, f := range d.files {
		got = append(got, fmt.Sprint(texts(0, read(t, f.data)...)))
	}
	if slices.Sort(got); fmt.Sprint(got) != "[[0 5] [1] [2] [3] [4]]" {
		t.Errorf("the files hold %v", got)
	}
}

func TestAPartitionValueMustFitItsType(t *testing.T) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{field("k", pushdown.HugeInt), field("x", pushdown.Integer)}, nil))
	builder.Field(0).(*array.Decimal128Builder).Append(decimal128.GetScaleMultiplier(38))
	builder.Field(1).AppendNull()
	batch := builder.NewRecordBatch()
	if err := new(disk).writer(t, batch.Schema(), 1, Options{}).Write(batch); pushdown.CodeOf(err) != pushdown.OutOfRange {
		t.Errorf("got %v", err)
	}
}
