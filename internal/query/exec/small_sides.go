package exec

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/parallel"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// A side that proves larger than these is dropped, and read again as part of the remainder.
const (
	// underratedBy is how many times the rows that it was expected to have at most.
	underratedBy = 4
	// All sides together hold at most heldBytes, and a heldShare of the query's memory.
	heldBytes, heldShare = 128 << 20, 4
	// partRows is how many held rows one of the executor's threads takes at a time.
	partRows = 64 << 10
)

var errNotSmall = errors.New("the side is not small")

// sideRun is a small side, and the rows that it gave.
type sideRun struct {
	plan.SmallSide
	rows    engine.Batches
	isRun   bool
	profile *engine.Profile
}

// runSmallSides runs each side and gives its keys to the scans it is joined to.
// The remainder then reads the very rows that the keys came from, so a source
// that changes meanwhile cannot make the two disagree.
func (t *taskRun) runSmallSides(ctx context.Context) error {
	t.Remainder, t.held, t.narrowed = slices.Clone(t.Remainder), map[int]heldRows{}, map[int]bool{}
	t.roomToHold.Store(min(heldBytes, t.runner.options.Limits.Get().QueryMemory/heldShare))
	for waiting := t.SmallSides; len(waiting) > 0; {
		var ready []*sideRun
		ready, waiting = t.independent(waiting)
		var inTurn sync.Mutex // a database's scans may share a connection
		err := parallel.Each(ctx, parallel.Cores, len(ready), func(i int) error {
			if side := ready[i]; !side.IsScan || !plan.Describe(t.Scans[side.Scans[0]].Source, nil).Repeatable {
				inTurn.Lock()
				defer inTurn.Unlock()
			}
			return t.runSide(ctx, ready[i])
		})
		for _, side := range ready {
			t.hold(side)
		}
		if err == nil {
			err = t.giveKeys(ctx, ready)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// independent returns the sides that wait for no earlier one, if they are worth running, and the others.
func (t *taskRun) independent(sides []plan.SmallSide) (ready []*sideRun, waiting []plan.SmallSide) {
	awaited := map[int]bool{}
	for i, side := range sides {
		switch {
		case slices.ContainsFunc(side.Scans, func(scan int) bool { return awaited[scan] }) || slices.ContainsFunc(sides[:i], side.Encloses):
			waiting = append(waiting, side)
		case t.likelyRows(side) <= side.MostRows:
			ready = append(ready, &sideRun{SmallSide: side})
		}
		for _, key := range side.Keys {
			awaited[key.Scan] = true
		}
	}
	return ready, waiting
}

// likelyRows is zero where only running the side can tell.
func (t *taskRun) likelyRows(side plan.SmallSide) int64 {
	if len(side.Scans) != 1 || side.Pieces[1]-side.Pieces[0] > 1 {
		return 0
	}
	if scan := t.Scans[side.Scans[0]]; !t.narrowed[side.Scans[0]] && scan.Work.Limit == nil && scan.Work.Aggregate == nil {
		return scan.Estimate.Rows
	}
	return 0
}

func (t *taskRun) runSide(ctx context.Context, side *sideRun) (err error) {
	for _, scan := range side.Scans {
		if err := t.listDeferred(ctx, scan); err != nil {
			return err
		}
	}
	small := smallRows{room: &t.roomToHold, most: underratedBy * max(plan.SmallRows, t.likelyRows(side.SmallSide))}
	if side.IsScan {
		scan := side.Scans[0]
		err = readInOrder(ctx, t.runner.workers, oneScan{t, scan}, len(t.Scans[scan].Splits), true, small.keep)
	} else {
		side.profile = t.Trace.Begin()
		err = t.execute(ctx, engine.Query{SQL: t.sqlOf(side.SmallSide), Profile: side.profile}, t, &small)
	}
	if side.rows, side.isRun = small.Batches, err == nil; err == nil {
		return nil
	}
	small.Release()
	t.roomToHold.Add(small.bytes)
	// Arrow may have no room for a value that the join can use. The last is a side that refers to the query around it.
	if code := pushdown.CodeOf(err); errors.Is(err, errNotSmall) || code == pushdown.Unimplemented || code == pushdown.OutOfRange ||
		len(side.Scans) == 0 && code == pushdown.InvalidArgument {
		return nil
	}
	return err
}

func (t *taskRun) sqlOf(side plan.SmallSide) string {
	return strings.Join(t.Remainder[side.Pieces[0]:side.Pieces[1]], "")
}

// hold puts a side's rows in its place.
func (t *taskRun) hold(side *sideRun) {
	if !side.isRun {
		return
	}
	if side.IsScan {
		scan := &t.Scans[side.Scans[0]]
		t.held[side.Scans[0]], scan.Splits = holdRows(scan.Source.Schema(), side.rows), nil
		t.Trace.Hold(side.Scans[0], nil)
		return
	}
	sql := "FROM (" + t.sqlOf(side.SmallSide) + ") LIMIT 0"
	if len(side.rows) > 0 {
		schema, input := side.rows[0].Schema(), len(t.Scans)+t.results
		sql = "FROM " + engine.Scan(input) + " AS held(" + pushdown.QuoteNames(schema.Fields()) + ")"
		t.held[input], t.results = holdRows(schema, side.rows), t.results+1
		t.Trace.Hold(input, side.profile)
	}
	clear(t.Remainder[side.Pieces[0]:side.Pieces[1]])
	t.Remainder[side.Pieces[0]] = sql
}

// oneScan is the inputs whose first is one of a task's scans, in the task's own memory.
type oneScan struct {
	*taskRun
	index int
}

func (o oneScan) Open(ctx context.Context, _, part int) (pushdown.Reader, error) {
	return o.openScan(ctx, o.index, part, o.Options.Allocator)
}

// heldRows are an executor's input in memory.
type heldRows struct {
	engine.Input
	parts []engine.Batches
}

func holdRows(schema *arrow.Schema, rows engine.Batches) heldRows {
	held := heldRows{Input: engine.Input{Schema: schema}}
	for _, batch := range rows {
		if held.Rows >= int64(held.Parts)*partRows {
			held.parts, held.Parts = append(held.parts, nil), held.Parts+1
		}
		held.parts[held.Parts-1], held.Rows = append(held.parts[held.Parts-1], batch), held.Rows+batch.NumRows()
	}
	return held
}

// smallRows holds a side's rows, for as long as they are few.
type smallRows struct {
	engine.Batches
	rows, most, bytes int64
	room              *atomic.Int64
	dictionaries      map[arrow.ArrayData]bool
}

// Write takes an executor's batches.
func (s *smallRows) Write(batch arrow.RecordBatch) error {
	if slices.ContainsFunc(batch.Schema().Fields(), cannotReturn) {
		return errNotSmall
	}
	return s.keep(batch)
}

func (s *smallRows) keep(batch arrow.RecordBatch) error {
	bytes := result.Bytes(batch)
	for _, column := range batch.Columns() {
		if data := column.Data(); data.DataType().ID() == arrow.DICTIONARY && !s.dictionaries[data.Dictionary()] {
			if s.dictionaries == nil {
				s.dictionaries = map[arrow.ArrayData]bool{}
			}
			s.dictionaries[data.Dictionary()], bytes = true, bytes+int64(data.Dictionary().SizeInBytes())
		}
	}
	if s.rows, s.bytes = s.rows+batch.NumRows(), s.bytes+bytes; s.room.Add(-bytes) < 0 || s.rows > s.most {
		return errNotSmall
	}
	return s.Batches.Write(batch)
}

// cannotReturn reports whether an executor gives a type that it cannot take in
// unchanged.
func cannotReturn(field arrow.Field) bool {
	if field.Name == "element1" { // what Arrow calls the first field of an unnamed struct
		return true
	}
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return nested.ID() == arrow.FIXED_SIZE_LIST || slices.ContainsFunc(nested.Fields(), cannotReturn)
	}
	return pushdown.TypeOf(field).Kind == pushdown.Other
}
