package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
)

// DuckDB orders joins itself, and adds, drops and moves other operators. So the tree that was
// measured is DuckDB's. One of its operators takes the words of one of the plan's only if that
// does the same kind of work on the same scans, and no other could be meant.

// step is an operator as it ran.
type step struct {
	kind   engine.OperatorKind
	text   string
	scans  scanSet
	scan   int
	time   time.Duration
	rows   int64
	inputs []*step
	// computing is the time of the projections just above it.
	computing time.Duration
	// isComputed says that there are any.
	isComputed bool
}

func (s *step) each(visit func(*step)) {
	for _, input := range s.inputs {
		input.each(visit)
	}
	visit(s)
}

// stepper makes the steps of one task's runs.
type stepper struct {
	scans []planner.ShownScan
	trace *plan.Trace
	// held has the runs whose rows a later one may read, by their number as its input.
	held    map[int]*step
	commons map[string]scanSet
}

// stepsOf returns the top step of a task that ran in an executor.
func stepsOf(trace *plan.Trace, scans []planner.ShownScan) (top *step) {
	s, unread := stepper{scans: scans, trace: trace, held: map[int]*step{}, commons: map[string]scanSet{}}, []*step(nil)
	for i, run := range trace.Runs {
		if run.Top == nil { // a side that was not small after all
			continue
		} else if i == len(trace.Runs)-1 {
			top = s.step(run.Top)
			break
		}
		below := s.step(run.Top)
		side := &step{text: "run first for join keys", scans: below.scans, rows: below.rows, inputs: []*step{below}}
		if unread = append(unread, side); run.IsHeld {
			s.held[run.HeldAs] = side
		}
	}
	if top == nil {
		return nil
	}
	for _, side := range slices.Backward(unread) { // whose rows were none, or were not needed
		isRead := false
		if top.each(func(each *step) { isRead = isRead || each == side }); !isRead {
			top.inputs = append(top.inputs, side)
		}
	}
	return top
}

func (s stepper) step(op *engine.Operator) *step {
	if op.Kind == engine.ProjectOperator && len(op.Inputs) == 1 {
		below := s.step(op.Inputs[0])
		below.computing, below.isComputed = below.computing+op.Time, true
		return below
	}
	made := &step{kind: op.Kind, text: op.Name, scan: op.Input, time: op.Time, rows: op.Rows}
	switch side := s.held[op.Input]; {
	case op.Kind == engine.ReferenceOperator:
		made.scans = s.commons[op.Common]
	case op.Kind != engine.ScanOperator:
	case op.Input < len(s.scans):
		made.text, made.scans = "scan "+s.scans[op.Input].Name, scanSet{op.Input}
		if traced := s.trace.Scans[op.Input]; traced.IsHeld { // so DuckDB only took its rows from memory
			made.time += traced.Time
		}
	case side != nil && side.time == 0:
		side.time, side.rows = max(op.Time, 1), op.Rows
		return side
	default:
		made.kind, made.text = engine.OtherOperator, "rows that were run first"
	}
	for i, input := range op.Inputs {
		below := s.step(input)
		if made.inputs, made.scans = append(made.inputs, below), made.scans.with(below.scans); i == 0 && op.Common != "" {
			s.commons[op.Common] = below.scans
		}
	}
	// DuckDB counts no rows for an operator that only passes them on.
	switch {
	case op.Kind == engine.JoinOperator && len(made.inputs) == 2:
		made.order()
	case op.Kind == engine.WithOperator && len(made.inputs) == 2:
		made.rows = made.inputs[1].rows
	case op.Kind == engine.SetOperator && op.Rows == 0:
		for _, input := range made.inputs {
			made.rows += input.rows
		}
	}
	return made
}

// order puts a join's inputs as the query has them, whichever DuckDB chose to build on.
func (s *step) order() {
	left, right := s.inputs[0].scans, s.inputs[1].scans
	if len(left) > 0 && len(right) > 0 && slices.Compare(left, right) > 0 {
		slices.Reverse(s.inputs)
		s.text = cmp.Or(map[string]string{"LEFT JOIN": "RIGHT JOIN", "RIGHT JOIN": "LEFT JOIN"}[s.text], s.text)
	}
}

func signature(kind engine.OperatorKind, scans scanSet) string { return fmt.Sprint(kind, scans) }

// label gives steps the words of the plan's operators, and returns the new top.
func label(top *step, root *operator) *step {
	planned, ran := map[string][]*operator{}, map[string][]*step{}
	for op := range root.all() {
		planned[signature(op.kind, op.scans)] = append(planned[signature(op.kind, op.scans)], op)
	}
	top.each(func(s *step) { ran[signature(s.kind, s.scans)] = append(ran[signature(s.kind, s.scans)], s) })
	regions := regionsOf(root, nil)
	for key, steps := range ran {
		for i, s := range steps {
			switch ops := planned[key]; {
			case s.kind == engine.JoinOperator:
				s.labelJoin(ops, regions)
			case s.kind == engine.ReferenceOperator && len(ops) > 0: // whose alias could be any use's
				s.text, _, _ = strings.Cut(ops[0].text, " AS ")
			case len(ops) == len(steps) && s.kind != engine.OtherOperator && s.kind != engine.ScanOperator:
				s.text = ops[i].text
			}
		}
	}
	selects := map[string][]*operator{}
	for op := range root.all() {
		if op.kind == engine.ProjectOperator && op.syntax != nil && len(op.inputs) > 0 {
			key := signature(op.inputs[0].kind, op.inputs[0].scans)
			selects[key] = append(selects[key], op)
		}
	}
	top, spare := top.withSelects(selects)
	top.time += spare
	return top
}

// region is some joins and filters that adjoin. DuckDB moves conditions within one.
type region struct {
	scans      scanSet
	conditions []value
}

// regionsOf appends those from op down, each after those beneath it.
func regionsOf(op *operator, regions []region) []region {
	own := region{scans: op.scans}
	var gather func(*operator)
	gather = func(op *operator) {
		own.conditions = append(own.conditions, op.conditions...)
		for _, input := range op.inputs {
			if input.conditions != nil || input.kind == engine.JoinOperator || input.kind == engine.ProjectOperator {
				gather(input)
			} else {
				regions = regionsOf(input, regions)
			}
		}
	}
	gather(op)
	return append(regions, own)
}

// labelJoin takes the plan's join if only one has the same inputs, and else the conditions between its own.
func (s *step) labelJoin(planned []*operator, regions []region) {
	if len(s.inputs) < 2 {
		return
	}
	left, right := s.inputs[0].scans, s.inputs[1].scans
	joins := func(op *operator, left, right scanSet) bool {
		return len(op.inputs) >= 2 && len(op.conditions) > 0 && slices.Equal(op.inputs[0].scans, left) && slices.Equal(op.inputs[1].scans, right)
	}
	same := slices.DeleteFunc(slices.Clone(planned), func(op *operator) bool { return !joins(op, left, right) && !joins(op, right, left) })
	if len(same) > 1 {
		same = slices.DeleteFunc(same, func(op *operator) bool { return op.keyword != s.text })
	}
	if len(same) == 1 {
		if s.text = same[0].text; !joins(same[0], left, right) {
			s.inputs[0], s.inputs[1] = s.inputs[1], s.inputs[0]
		}
		return
	}
	var conditions []value
	if at := slices.IndexFunc(regions, func(r region) bool { return r.scans.holds(s.scans) && r.conditions != nil }); at >= 0 {
		conditions = regions[at].conditions
	}
	var texts []string
	for _, condition := range conditions {
		if s.scans.holds(condition.scans) && !left.holds(condition.scans) && !right.holds(condition.scans) && !slices.Contains(texts, condition.text) {
			texts = append(texts, condition.text)
		}
	}
	if len(texts) > 0 && !strings.HasPrefix(s.text, "CROSS") {
		s.text += " ON " + strings.Join(texts, " AND ")
	}
}

// withSelects makes a step of the projections where the plan computes columns. The time of
// the others, which pick columns or compute arguments, is spare: it belongs to the step above.
func (s *step) withSelects(selects map[string][]*operator) (top *step, spare time.Duration) {
	for i, input := range s.inputs {
		s.inputs[i], spare = input.withSelects(selects)
		s.time += spare
	}
	key := signature(s.kind, s.scans)
	if !s.isComputed || len(selects[key]) == 0 {
		return s, s.computing
	}
	top = &step{kind: engine.ProjectOperator, text: selects[key][0].text, scans: s.scans, time: s.computing, rows: s.rows, inputs: []*step{s}}
	selects[key] = selects[key][1:]
	return top, 0
}

// add sums the same steps of another task.
func add(steps []*step, others ...*step) []*step {
	isTaken := make([]bool, len(steps))
next:
	for _, other := range others {
		for i, taken := range isTaken {
			if s := steps[i]; !taken && s.text == other.text {
				isTaken[i], s.time, s.rows, s.inputs = true, s.time+other.time, s.rows+other.rows, add(s.inputs, other.inputs...)
				continue next
			}
		}
		steps = append(steps, other)
	}
	return steps
}
