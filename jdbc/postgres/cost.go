package postgres

import (
	"context"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
)

// sentRowCost is in the planner's units. It is the default of parallel_tuple_cost, which is for like work.
const sentRowCost = 0.1

func (c *conn) Costs(ctx context.Context, statements []dialect.Weighed) ([]dialect.Cost, error) {
	plans, commands := make([]explanation, len(statements)), make([]command, len(statements))
	for i, statement := range statements {
		commands[i] = collectJSON(&plans[i], "EXPLAIN (FORMAT JSON) "+statement.SQL).withCare(false)
	}
	if err := c.read(ctx, nil, commands...); err != nil {
		return nil, err
	}
	unanalyzed := map[string]bool{}
	for _, read := range statements[1:] {
		unanalyzed[read.Table.Name.Table] = !slices.ContainsFunc(read.Table.Columns, func(c dialect.Column) bool { return c.Distinct > 0 })
	}
	costs := make([]dialect.Cost, len(plans))
	for i, plan := range plans {
		costs[i] = dialect.Cost{Work: (plan[0].Plan.Cost + plan[0].Plan.risk(unanalyzed)) / sentRowCost, Rows: plan[0].Plan.Rows}
	}
	return costs, nil
}

// risk is what the plan's nested loops would cost more, if their outer sides were underrated. The planner often
// takes a join or a common table for a row or two, and then reads a whole table again for each.
func (n planNode) risk(unanalyzed map[string]bool) (cost float64) {
	const keptRowCost = 0.01
	for _, child := range n.Plans {
		cost += child.risk(unanalyzed)
	}
	if n.Type != "Nested Loop" {
		return cost
	}
	outer, inner := n.Plans[len(n.Plans)-2], n.Plans[len(n.Plans)-1] // after any of its subqueries
	again := inner.Cost
	if inner.Type == "Materialize" || inner.Type == "CTE Scan" {
		again = inner.Rows * keptRowCost
	}
	if !inner.seeks() {
		cost += max(0, outer.mayGive(unanalyzed)-outer.Rows) * again
	}
	return cost
}

// mayGive returns the rows that a node is to be feared to give, however few are expected.
func (n planNode) mayGive(unanalyzed map[string]bool) (rows float64) {
	switch {
	case n.Type == "Aggregate" && n.Strategy == "Plain":
		return 0
	case unanalyzed[n.Relation]:
		return 10_000
	case n.Type == "Nested Loop" || n.Type == "CTE Scan" || strings.HasSuffix(n.Type, " Join"):
		rows = 100
	}
	for _, child := range n.Plans {
		rows = max(rows, child.mayGive(unanalyzed))
	}
	return rows
}

func (n planNode) seeks() bool {
	return n.IndexCondition != "" || len(n.Plans) > 0 && n.Type != "Materialize" && n.Plans[0].seeks()
}
