package explain

import (
	"iter"
	"slices"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
)

// operator is one step of a remainder.
type operator struct {
	kind engine.OperatorKind
	// keyword starts its text, or stands in its middle as GROUP BY does.
	keyword, text string
	inputs        []*operator
	// scans are those that its rows come from, and scan is its own if it is one.
	scans scanSet
	scan  int
	// conditions are a join's or a filter's.
	conditions []value
	// syntax is the expressions that it computes.
	syntax []sqltree.Node
	// finishes says that it completes work which its scan was offered.
	finishes bool
	// why it was not pushed.
	why string
}

func over(kind engine.OperatorKind, keyword, text string, inputs ...*operator) *operator {
	op := &operator{kind: kind, keyword: keyword, text: text}
	op.add(inputs...)
	return op
}

// add skips nil, which is the input of a SELECT without FROM.
func (o *operator) add(inputs ...*operator) {
	for _, input := range inputs {
		if input != nil {
			o.inputs, o.scans = append(o.inputs, input), o.scans.with(input.scans)
		}
	}
}

// all gives the operators from o down, each after its inputs.
func (o *operator) all() iter.Seq[*operator] {
	return func(yield func(*operator) bool) { o.walk(yield) }
}

func (o *operator) walk(yield func(*operator) bool) bool {
	return !slices.ContainsFunc(o.inputs, func(input *operator) bool { return !input.walk(yield) }) && yield(o)
}

// draw appends the lines of o and its inputs.
func (o *operator) draw(lines []string, indent string, isLast bool) []string {
	branch, below := "├─ ", indent+"│  "
	if isLast {
		branch, below = "└─ ", indent+"   "
	}
	lines = append(lines, indent+branch+o.text)
	if o.why != "" {
		lines = append(lines, below+"│  not pushed: "+o.why)
	}
	for i, input := range o.inputs {
		lines = input.draw(lines, below, i == len(o.inputs)-1)
	}
	return lines
}

// scanSet holds indexes in order. It is never changed.
type scanSet []int

func (s scanSet) with(other scanSet) scanSet {
	if s.holds(other) {
		return s
	}
	both := slices.Concat(s, other)
	slices.Sort(both)
	return slices.Compact(both)
}

func (s scanSet) holds(other scanSet) bool {
	return !slices.ContainsFunc(other, func(scan int) bool {
		_, found := slices.BinarySearch(s, scan)
		return !found
	})
}
