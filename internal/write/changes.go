package write

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/arrays"
	"flightgate/internal/query/policy"
	"flightgate/internal/query/result"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// changeSink deals the rows of an edit's query out to its actions, in the table's types.
type changeSink struct {
	*edit
	editor  pushdown.Editor
	guarded pushdown.Table
	address []arrow.Field
	changes []*change
	// last is the address that was changed last. The rows are in order, so a second change comes next.
	last []pushdown.Value
}

func (*changeSink) Start(*arrow.Schema) error { return nil }

func (s *changeSink) Write(batch arrow.RecordBatch) error {
	if err := context.Cause(s.ctx); err != nil || batch.NumRows() == 0 {
		return err
	}
	chosen, err := s.choose(batch)
	if err != nil {
		return err
	}
	var batches []arrow.RecordBatch
	for i, c := range s.changes {
		if !c.isAction() {
			continue
		} else if batches = append(batches, nil); len(chosen[i]) == 0 {
			continue
		}
		rows, err := s.rowsOf(c, batch, chosen[i])
		if err != nil {
			return err
		}
		defer rows.Release()
		batches[len(batches)-1], s.rows = rows, s.rows+rows.NumRows()
	}
	return s.conceal(s.editor.Write(batches))
}

// choose returns the rows of each change.
func (s *changeSink) choose(batch arrow.RecordBatch) ([][]int32, error) {
	chosen := make([][]int32, len(s.changes))
	for row, clause := range batch.Column(len(s.address)).(*array.Int32).Int32Values() {
		switch c := s.changes[clause]; {
		case c.clause.Action == statement.DoError:
			message := ""
			if len(c.values) > 0 {
				message = ": " + batch.Column(c.first).ValueStr(row)
			}
			return nil, s.invalid("a row met %s THEN ERROR%s", pushdown.Public(c.clause.When.String()), message)
		case c.Verb == pushdown.Insert || s.isPlain() || !s.repeats(batch, row):
			chosen[clause] = append(chosen[clause], int32(row))
		case s.statement.Verb != "UPDATE" && s.statement.Verb != "DELETE": // which take any one match
			return nil, s.changedTwice()
		}
	}
	return chosen, nil
}

func (e *edit) changedTwice() error {
	return e.invalid("the MERGE would change one of its rows twice, as several of the source's match it; keep one for each key, as with QUALIFY")
}

func (s *changeSink) repeats(batch arrow.RecordBatch, row int) bool {
	same := s.last != nil
	if !same {
		s.last = make([]pushdown.Value, len(s.address))
	}
	for i, last := range s.last {
		next := pushdown.ValueAt(pushdown.Type{}, batch.Column(i), row)
		same, s.last[i] = same && next.Low == last.Low && next.High == last.High && bytes.Equal(next.Data, last.Data), next
	}
	return same
}

// rowsOf returns an action's batch, once the table's row filter has passed it.
func (s *changeSink) rowsOf(c *change, batch arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error) {
	column := func(from int, to arrow.Field) (arrow.Array, error) {
		taken, err := s.take(batch.Column(from), rows)
		if err != nil {
			return nil, err
		}
		defer taken.Release()
		return s.fit(batch.Schema().Field(from), taken, to)
	}
	address := s.address
	if c.Verb == pushdown.Insert {
		address = nil
	}
	fitted, err := result.Build(arrow.NewSchema(slices.Concat(address, c.Columns), nil), int64(len(rows)), func(i int, to arrow.Field) (arrow.Array, error) {
		if i >= len(address) {
			i += c.first - len(address)
		}
		return column(i, to)
	})
	if err != nil || len(c.checked) == 0 {
		return fitted, err
	}
	var fields []arrow.Field
	for _, name := range c.checked {
		fields = append(fields, s.existing[pushdown.FindName(s.existing, name)])
	}
	checked, err := result.Build(arrow.NewSchema(fields, nil), int64(len(rows)), func(_ int, to arrow.Field) (arrow.Array, error) {
		if at := slices.Index(c.unassigned(), to.Name); at >= 0 {
			return column(c.first+len(c.values)+at, to)
		}
		at := fitted.Schema().FieldIndices(to.Name)[0]
		return s.cast(fitted.Schema().Field(at), fitted.Column(at), to, true)
	})
	if err == nil {
		defer checked.Release()
		err = policy.CheckRows(s.ctx, s.guarded, checked, s.options.Allocator)
	}
	if err != nil {
		fitted.Release()
		return nil, err
	}
	return fitted, nil
}

func (s *changeSink) take(column arrow.Array, rows []int32) (arrow.Array, error) {
	if first, end := rows[0], rows[len(rows)-1]+1; int(end-first) == len(rows) {
		return array.NewSlice(column, int64(first), int64(end)), nil
	}
	return arrays.Take(s.options.Allocator, column, rows)
}
