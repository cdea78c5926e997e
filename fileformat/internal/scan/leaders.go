package scan

import (
	"bytes"
	"cmp"
	"container/heap"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// leader is a row that is among the first so far.
type leader struct {
	keys []pushdown.Value
	part int
	row  int64 // in the part's file
}

// leaders keeps the first rows of an order, from batches that come in any order and from any
// goroutine. Of rows that tie, the one stored first leads, so the outcome is always the same.
type leaders struct {
	order     []pushdown.SortKey
	most      int
	allocator memory.Allocator // of the keys' bytes

	mu   sync.Mutex
	rows []*leader // a heap, with the last on top
	// last is a copy of that, once there are enough.
	last atomic.Pointer[leader]
}

func (l *leaders) Len() int           { return len(l.rows) }
func (l *leaders) Less(i, j int) bool { return l.compare(l.rows[i], l.rows[j]) > 0 }
func (l *leaders) Swap(i, j int)      { l.rows[i], l.rows[j] = l.rows[j], l.rows[i] }
func (l *leaders) Push(row any)       { l.rows = append(l.rows, row.(*leader)) }

func (l *leaders) Pop() any {
	last := l.rows[len(l.rows)-1]
	l.rows = l.rows[:len(l.rows)-1]
	return last
}

func (l *leaders) compare(a, b *leader) int {
	for i := range l.order {
		if order := directed(&l.order[i], a.keys[i].Null, b.keys[i].Null, a.keys[i].Compare(b.keys[i])); order != 0 {
			return order
		}
	}
	return a.compareAddress(b)
}

func (a *leader) compareAddress(b *leader) int {
	return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.row, b.row))
}

// directed turns the order of two values, which means nothing if one is NULL, into a key's.
func directed(key *pushdown.SortKey, isNull, otherIsNull bool, order int) int {
	switch {
	case isNull && otherIsNull:
		return 0
	case isNull != otherIsNull && isNull == key.NullsFirst:
		return -1
	case isNull != otherIsNull:
		return 1
	case key.Descending:
		return -order
	}
	return order
}

// offer takes a batch of the keys, with the rows' places in their file as its last column.
func (l *leaders) offer(part int, batch arrow.RecordBatch) {
	columns := make([]func(int, *pushdown.Value) int, len(l.order))
	for i := range columns {
		columns[i] = comparer(&l.order[i], batch.Column(i))
	}
	places := batch.Column(len(columns)).(*array.Int64).Int64Values()
	leaderAt := func(row int) *leader {
		found := &leader{make([]pushdown.Value, len(columns)), part, places[row]}
		for i, key := range l.order {
			found.keys[i] = pushdown.ValueAt(key.Expr.Type, batch.Column(i), row)
		}
		return found
	}
	// In data that is sorted the other way, every row would lead for a moment.
	row, step := 0, 1
	if l.compare(leaderAt(len(places)-1), leaderAt(0)) < 0 {
		row, step = len(places)-1, -1
	}
	for last := l.last.Load(); row >= 0 && row < len(places); row += step {
		order := 0
		for i := 0; last != nil && order == 0 && i < len(columns); i++ {
			order = columns[i](row, &last.keys[i])
		}
		if last == nil || order < 0 || order == 0 && last.compareAddress(&leader{part: part, row: places[row]}) > 0 {
			l.add(leaderAt(row))
			last = l.last.Load()
		}
	}
}

func (l *leaders) add(row *leader) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.rows) == l.most && l.compare(row, l.rows[0]) > 0 {
		return
	}
	for i := range row.keys {
		if key := &row.keys[i]; len(key.Data) > 0 {
			key.Data = append(l.allocator.Allocate(len(key.Data))[:0], key.Data...)
		}
	}
	if heap.Push(l, row); len(l.rows) > l.most {
		l.free(heap.Pop(l).(*leader))
	}
	if last := *l.rows[0]; len(l.rows) == l.most {
		last.keys = slices.Clone(last.keys)
		for i := range last.keys {
			last.keys[i].Data = bytes.Clone(last.keys[i].Data)
		}
		l.last.Store(&last)
	}
}

func (l *leaders) free(rows ...*leader) {
	for _, row := range rows {
		for _, key := range row.keys {
			if len(key.Data) > 0 {
				l.allocator.Free(key.Data)
			}
		}
	}
}

// threshold returns a filter that every row passes which may yet lead, if that says anything.
func (l *leaders) threshold() []pushdown.Expr {
	last, key := l.last.Load(), l.order[0]
	if last == nil || last.keys[0].Null && !key.NullsFirst {
		return nil
	}
	isNull, op := pushdown.Predicate(pushdown.IsNull, key.Expr), pushdown.LessEqual
	if key.Descending {
		op = pushdown.GreaterEqual
	}
	filter := pushdown.Predicate(op, key.Expr, pushdown.LiteralExpr(last.keys[0]))
	if last.keys[0].Null {
		filter = isNull
	} else if key.NullsFirst {
		filter = pushdown.Predicate(pushdown.Or, isNull, filter)
	}
	return []pushdown.Expr{filter}
}

// comparer orders a row of a column against a value. The common types need no Value of the row.
func comparer(key *pushdown.SortKey, column arrow.Array) func(row int, to *pushdown.Value) int {
	var compare func(int, *pushdown.Value) int
	switch column := column.(type) {
	case *array.Int32, *array.Date32:
		values := arrow.GetValues[int32](column.Data(), 1)
		compare = func(row int, to *pushdown.Value) int { return cmp.Compare(int64(values[row]), int64(to.Low)) }
	case *array.Int64, *array.Timestamp:
		values := arrow.GetValues[int64](column.Data(), 1)
		compare = func(row int, to *pushdown.Value) int { return cmp.Compare(values[row], int64(to.Low)) }
	case *array.Float64:
		compare = func(row int, to *pushdown.Value) int { // as in [pushdown.Value.Compare]
			return cmp.Compare(-math.Float64frombits(to.Low), -column.Value(row))
		}
	case *array.Decimal128:
		compare = func(row int, to *pushdown.Value) int { return column.Value(row).Cmp(to.Wide()) }
	case *array.String:
		compare = func(row int, to *pushdown.Value) int {
			return strings.Compare(column.Value(row), unsafe.String(unsafe.SliceData(to.Data), len(to.Data)))
		}
	default:
		compare = func(row int, to *pushdown.Value) int {
			return pushdown.ValueAt(key.Expr.Type, column, row).Compare(*to)
		}
	}
	valid, offset, hasNulls := column.NullBitmapBytes(), column.Data().Offset(), column.NullN() > 0
	return func(row int, to *pushdown.Value) int {
		return directed(key, hasNulls && bitutil.BitIsNotSet(valid, offset+row), to.Null, compare(row, to))
	}
}
