package plan

import (
	"encoding/binary"
	"slices"

	"flightgate/pushdown"
)

// In a ticket a sorted list has no constants among its arguments. They are packed into its
// own value, where an integer takes about 3 bytes, and not 80 of JSON.

func packList(e pushdown.Expr) (pushdown.Expr, bool) {
	if !e.IsSorted() {
		return e, false
	}
	packed := pushdown.Predicate(e.Op, e.Args[0])
	data, previous := binary.AppendUvarint(nil, uint64(len(e.Args)-1)), uint64(0)
	for i := 1; i < len(e.Args); i++ {
		value := &e.Args[i].Value
		data, previous = binary.AppendVarint(binary.AppendUvarint(data, value.Low-previous), value.High), value.Low
		data = append(binary.AppendUvarint(data, uint64(len(value.Data))), value.Data...)
	}
	packed.Value.Data = data
	return packed, true
}

// unpackList trusts its bytes, as a ticket is sealed.
func unpackList(e pushdown.Expr) (pushdown.Expr, bool) {
	data := e.Value.Data
	if e.Op != pushdown.In && e.Op != pushdown.NotIn || data == nil {
		return e, false
	}
	next := func() uint64 {
		number, size := binary.Uvarint(data)
		data = data[size:]
		return number
	}
	args, value := make([]pushdown.Expr, 1+next()), pushdown.Value{Type: e.Args[0].Type}
	args[0] = e.Args[0]
	for i := 1; i < len(args); i++ {
		value.Low += next()
		high, size := binary.Varint(data)
		value.High, data = high, data[size:]
		length := next()
		value.Data, data = data[:length:length], data[length:]
		args[i] = pushdown.LiteralExpr(value)
	}
	return pushdown.Predicate(e.Op, args...).Sorted(), true
}

// withFilters returns tasks with their scans' filters rewritten, and leaves those given as they are.
func withFilters(tasks []Task, change func(pushdown.Expr) (pushdown.Expr, bool)) []Task {
	tasks = slices.Clone(tasks)
	for t := range tasks {
		tasks[t].Scans = slices.Clone(tasks[t].Scans)
		for s := range tasks[t].Scans {
			work := &tasks[t].Scans[s].Work
			lists := []*[]pushdown.Expr{&work.Filters, &work.Having}
			if composed := tasks[t].Scans[s].Composed; composed != nil {
				composed = &Composed{slices.Clone(composed.Tree), composed.Tables}
				tasks[t].Scans[s].Composed = composed
				for r := range composed.Tree {
					lists = append(lists, &composed.Tree[r].Conditions)
				}
			}
			for _, filters := range lists {
				all, _ := pushdown.Expr{Args: *filters}.Rewritten(change)
				*filters = all.Args
			}
		}
	}
	return tasks
}
