package child

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/buffers"
	"flightgate/internal/engine"
	"flightgate/internal/engine/duck"
	"flightgate/pushdown"
)

// A screen that passes over a quarter of its rows costs more than it saves. It then rests for
// some batches, and for twice as many each time in a row, since later rows may differ.
const screenShare, firstRest = 4, 32

// screen runs an [engine.Screen] for all the chores of one input, on their own threads.
// If it fails it passes every row, and the query meets the error itself or never does.
type screen struct {
	ctx      context.Context
	executor func() (*duck.Executor, error)
	query    engine.Query
	columns  []int

	mu            sync.Mutex
	failed        bool
	resting, rest int
}

var rowField = pushdown.Type{Kind: pushdown.Integer}.Field("row")

// screensOf returns one for each input, or nil.
func screensOf(ctx context.Context, executor func() (*duck.Executor, error), query engine.Query) []pushdown.Screen {
	screens := make([]pushdown.Screen, len(query.Inputs))
	for i, input := range query.Inputs {
		if input.Screen == nil {
			continue
		}
		var fields []arrow.Field
		for _, column := range input.Screen.Columns {
			fields = append(fields, input.Schema.Field(column))
		}
		screens[i] = &screen{ctx: ctx, executor: executor, columns: input.Screen.Columns, query: engine.Query{
			SQL: input.Screen.SQL, TimeZone: query.TimeZone, Schema: arrow.NewSchema([]arrow.Field{rowField}, nil),
			Inputs: []engine.Input{{Schema: arrow.NewSchema(append(fields, rowField), nil), Rows: pushdown.BatchRows, Parts: 1}},
		}}
	}
	return screens
}

func (s *screen) Columns() []int { return s.columns }

func (s *screen) Wanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resting = max(s.resting-1, 0)
	return s.resting == 0 && !s.failed
}

func (s *screen) Pass(columns []arrow.Array) []int32 {
	n := columns[0].Len()
	numbers := buffers.Get(n * arrow.Int32SizeBytes)
	defer buffers.Put(numbers)
	all := arrow.GetData[int32](numbers)
	for i := range all {
		all[i] = int32(i)
	}
	columns = append(slices.Clip(columns), array.NewInt32Data(array.NewData(rowField.Type, n, []*memory.Buffer{nil, memory.NewBufferBytes(numbers)}, nil, 0, 0)))
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i].Type = column.DataType()
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(n))
	defer batch.Release()
	var passed rowNumbers
	executor, err := s.executor()
	if err == nil {
		err = executor.Run(s.ctx, s.query, engine.Batches{batch}, &passed, buffers.Allocator{})
	}
	if s.judge(n, len(passed), err); err != nil {
		return slices.Clone(all)
	}
	slices.Sort(passed)
	return passed
}

func (s *screen) judge(tested, passed int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed = s.failed || err != nil; passed*screenShare <= tested {
		s.rest = 0
	} else if s.resting == 0 {
		s.rest = max(firstRest, 2*s.rest)
		s.resting = s.rest
	}
}

type rowNumbers []int32

func (r *rowNumbers) Write(batch arrow.RecordBatch) error {
	*r = append(*r, batch.Column(0).(*array.Int32).Int32Values()...)
	return nil
}
