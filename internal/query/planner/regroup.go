package planner

import (
	"slices"

	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// cluster is a run of inner joins, whose inputs may be joined in any order.
type cluster struct {
	inputs     []*logical.Node
	conditions []sqltree.Node
	// join is one of them, from which others are copied.
	join logical.Join
}

func (k *cluster) add(n *logical.Node) {
	join, ok := n.Op.(*logical.Join)
	if !ok || join.Type != sqltree.Inner || join.Manner != sqltree.Regular && join.Manner != sqltree.Cross ||
		len(join.Using)+len(n.Subqueries) > 0 || join.Alias != "" {
		k.inputs = append(k.inputs, n)
		return
	}
	k.add(n.Inputs[0])
	k.add(n.Inputs[1])
	k.join, k.conditions = *join, append(k.conditions, sqltree.Conjuncts(join.On)...)
}

// mentions reports whether a condition names a column from under n.
func mentions(condition sqltree.Node, n *logical.Node) bool {
	return sqltree.Has(condition, func(column *sqltree.Column) bool {
		return n.Has(func(below *logical.Node) bool {
			if s, ok := below.Op.(*stage); ok {
				return s.table.Alias == column.Names[0]
			}
			alias, ok := below.Op.(*logical.Alias)
			return ok && alias.Alias == column.Names[0]
		})
	})
}

// take joins one more of the inputs to left, by the conditions that need none of the others.
func (k *cluster) take(left *logical.Node, at int) *logical.Node {
	right, join := k.inputs[at], k.join
	k.inputs = slices.Delete(slices.Clone(k.inputs), at, at+1)
	var on, later []sqltree.Node
	for _, condition := range k.conditions {
		if slices.ContainsFunc(k.inputs, func(input *logical.Node) bool { return mentions(condition, input) }) {
			later = append(later, condition)
		} else {
			on = append(on, condition)
		}
	}
	if k.conditions, join.On, join.Manner = later, sqltree.And(on), sqltree.Regular; len(on) == 0 {
		join.Manner = sqltree.Cross
	}
	return &logical.Node{Op: &join, Inputs: []*logical.Node{left, right}}
}

// regroup pushes tables of one source that another's stand between, if equalities join them to each other.
// The plan stays as it is unless the source takes them.
func (c *composer) regroup(n *logical.Node) bool {
	var whole cluster
	whole.add(n)
	tried := map[*logical.Node]bool{}
	for first, group := range whole.inputs {
		catalog, k := c.from(group).catalog, whole
		if catalog == "" || tried[group] {
			continue
		}
		k.inputs = slices.Delete(slices.Clone(k.inputs), first, first+1)
		isPartner := func(input *logical.Node) bool {
			return c.from(input).catalog == catalog && slices.ContainsFunc(k.conditions, func(condition sqltree.Node) bool {
				equality, ok := condition.(*sqltree.Comparison)
				return ok && equality.Op() == pushdown.Equal && mentions(condition, group) && mentions(condition, input)
			})
		}
		for at := slices.IndexFunc(k.inputs, isPartner); at >= 0; at = slices.IndexFunc(k.inputs, isPartner) {
			tried[k.inputs[at]] = true
			group = k.take(group, at)
		}
		if len(k.inputs) == 0 || len(k.inputs) == len(whole.inputs)-1 {
			continue
		}
		joined, was := group, *n
		for len(k.inputs) > 0 {
			joined = k.take(joined, 0)
		}
		*n = *joined
		if c.tryJoin(group); logical.Is[*stage](group) {
			return true
		}
		*n = was
	}
	return false
}
