package logical

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/query/sqltree"
)

// Flow is how the rows of one input pass through a plan.
type Flow struct {
	// Reads says that they reach the result at all.
	Reads bool
	// Obstacle names the first step that needs rows from more than one part of the
	// input. If it is empty, the results of the parts add up to that of the whole.
	Obstacle string
	// Doubtful are the SELECTs over the input with an aggregate in a subquery. If
	// that aggregates only outer columns, it belongs to the SELECT, and is an
	// obstacle. Only a binder can tell.
	Doubtful []*sqltree.Select
}

// Trace says whether a plan can run on each part of an input apart: on the splits
// of one endpoint, or on one batch of a stream. Its other inputs are read whole each time.
func Trace(plan *Node, isInput func(*Read) bool) Flow {
	t := tracer{isInput: isInput, known: map[*Node]int{}}
	t.Reads = t.uses(plan) > 0
	return t.Flow
}

type tracer struct {
	Flow
	isInput func(*Read) bool
	known   map[*Node]int // so that a common table is traced once
}

// uses counts, up to two, the ways that the input's rows reach n.
func (t *tracer) uses(n *Node) (uses int) {
	if uses, ok := t.known[n]; ok || n == nil {
		return uses
	}
	defer func() { t.known[n] = uses }()
	switch op := n.Op.(type) {
	case *Read:
		if t.isInput(op) {
			return 1
		}
	case *Reference:
		return t.uses(op.Definition)
	case *With:
		return t.uses(n.Inputs[0])
	case *Opaque:
		if show, ok := op.Node.(*sqltree.Show); ok && show.Verb == sqltree.Describe {
			return 0
		}
	}
	var through int
	for i, child := range n.Children() {
		if found := t.uses(child); found > 0 {
			uses, through = uses+found, i
		}
	}
	if uses > 0 && t.Obstacle == "" {
		t.Obstacle = t.obstacle(n, through, uses)
	}
	return min(uses, 2)
}

// obstacle says what in n spans rows, given the child that the input's come through.
func (t *tracer) obstacle(n *Node, through, uses int) string {
	if op, ok := n.Op.(*SetOperation); ok {
		return op.Name
	}
	if uses > 1 {
		return "a second reading, as in a self-join,"
	}
	if through >= len(n.Inputs) {
		return "a subquery in an expression"
	}
	switch op := n.Op.(type) {
	case *Alias, *Filter:
		return ""
	case *Project:
		if op.hasInnerAggregate {
			t.Doubtful = append(t.Doubtful, op.Select)
		}
		return ""
	case *Sample:
		if op.IsRowByRow() {
			return ""
		}
		return "a reservoir sample"
	case *Join:
		return op.obstacle(through)
	case *Group:
		if op.Aggregate != "" {
			return "the aggregate " + strings.TrimSuffix(op.Aggregate, "_star")
		}
		return "GROUP BY"
	case *Window:
		return "a window function"
	case *Distinct:
		return "DISTINCT"
	case *Order:
		return "ORDER BY"
	case *Limit:
		return "LIMIT or OFFSET"
	case *Opaque:
		return op.obstacle()
	}
	return unknownStep
}

const unknownStep = "this form of query"

// sides names the inputs of a join, and rowByRowJoins gives for each the joins in
// which one of its rows decides its part of the result alone.
var (
	sides         = [2]string{"left", "right"}
	rowByRowJoins = [2][]sqltree.JoinType{{sqltree.Inner, sqltree.Left, sqltree.Semi, sqltree.Anti}, {sqltree.Inner, sqltree.Right}}
)

func (j *Join) obstacle(side int) string {
	switch {
	case j.Manner == sqltree.Positional:
		return "a POSITIONAL join"
	case side == 1 && j.Manner != sqltree.Regular && j.Manner != sqltree.Natural && j.Manner != sqltree.Cross:
		return fmt.Sprintf("an %s join that searches the stream", j.Manner)
	case !slices.Contains(rowByRowJoins[side], j.Type):
		return fmt.Sprintf("a %s join with the stream on its %s", j.Type, sides[side])
	}
	return ""
}

func (o *Opaque) obstacle() string {
	switch syntax := o.Node.(type) {
	case *sqltree.Pivot:
		if len(syntax.UnpivotNames) > 0 {
			return ""
		}
		return "PIVOT"
	case *sqltree.Recursive:
		return "a recursive query"
	case *sqltree.Show:
		return "SUMMARIZE"
	}
	return unknownStep
}
