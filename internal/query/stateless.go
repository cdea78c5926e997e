package query

import (
	"maps"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// A query is stateless over one of its tables if running it on each part of that
// table apart gives the same rows as running it once on the whole.

// flow traces one table's rows through a query.
type flow struct {
	query *boundQuery
	input *boundTable
	// obstacle is the first thing found that needs rows of several batches.
	obstacle string
	// doubtful are the SELECTs over the input with an aggregate in a subquery.
	doubtful []node
}

// check refuses a query that does not read the input once, statelessly.
func (f *flow) check(root node, source TableRef) error {
	if f.uses(root, nil) == 0 {
		return pushdown.Errorf(pushdown.InvalidArgument, "the query does not read the rows of %s", source)
	}
	return f.refusal(source)
}

// checkCorrelated finds an aggregate that stands in a subquery but belongs to the
// SELECT around it, as one of outer columns alone does. Such a SELECT cannot also
// give its input's columns, which the binder can tell.
func (f *flow) checkCorrelated(source TableRef) error {
	if len(f.doubtful) == 0 {
		return nil
	}
	for _, query := range f.doubtful {
		items := query.list("select_list")
		query["select_list"] = append(slices.Clip(items), node{"class": "STAR", "type": "STAR", "columns": false})
		err := f.query.withBinder(func(binder *engine.Binder) error {
			sql, err := f.query.tree.print(binder)
			if err == nil {
				_, err = binder.Describe(sql)
			}
			return err
		})
		if query["select_list"] = items; err != nil && strings.Contains(err.Error(), "GROUP BY") {
			f.obstacle = "an aggregate"
		}
	}
	return f.refusal(source)
}

func (f *flow) refusal(source TableRef) error {
	if f.obstacle == "" {
		return nil
	}
	return pushdown.Errorf(pushdown.InvalidArgument,
		"%s over the new rows of %s needs state across batches, which a stream does not keep; "+
			"filter, project and join in the stream, and do the rest over read_batch or on a table that it writes INTO", f.obstacle, source)
}

// uses counts the ways that the input's rows reach n. common holds that count
// for each common table expression in scope.
func (f *flow) uses(n node, common map[string]int) (uses int) {
	if n.kind() == "SHOW_REF" && n.text("show_type") == "DESCRIBE" {
		return 0
	}
	for _, table := range n.commonTables() {
		inner := f.uses(table.child("value"), common)
		if common = maps.Clone(common); common == nil {
			common = map[string]int{}
		}
		common[pushdown.FoldName(table.text("key"))] = inner
	}
	var through string
	if n.kind() != "BASE_TABLE" {
		n.eachChild(func(key string, child node) {
			if key != "cte_map" {
				if found := f.uses(child, common); found > 0 {
					uses, through = uses+found, key
				}
			}
		})
	} else if inner, ok := common[pushdown.FoldName(n.tableName()[0])]; ok && len(n.tableName()) == 1 {
		uses = inner
	} else if f.input != nil && f.query.tables[nameKey(n.tableName())] == f.input {
		uses = 1
	}
	if uses > 0 && f.obstacle == "" {
		f.obstacle = f.obstacleIn(n, through, uses)
	}
	return min(uses, 2)
}

// obstacleIn says what in n keeps state, given the child that rows come through.
func (f *flow) obstacleIn(n node, through string, uses int) string {
	switch kind := n.kind(); {
	case kind == "SET_OPERATION_NODE":
		return n.text("setop_type")
	case uses > 1:
		return "a second reading, as in a self-join,"
	case n["sample"] != nil && (!n.child("sample").flag("is_percentage") || n.child("sample").text("method") == "Reservoir"):
		return "a reservoir sample"
	case n.class() != "":
		return "a subquery in an expression"
	case kind == "SELECT_NODE":
		return f.obstacleInSelect(n)
	case kind == "JOIN":
		return obstacleInJoin(n, through)
	case kind == "PIVOT" && len(n.list("unpivot_names")) == 0:
		return "PIVOT"
	case kind == "RECURSIVE_CTE_NODE":
		return "a recursive query"
	case kind == "SHOW_REF":
		return "SUMMARIZE"
	}
	return ""
}

var statefulModifiers = map[string]string{"ORDER_MODIFIER": "ORDER BY", "DISTINCT_MODIFIER": "DISTINCT"}

func (f *flow) obstacleInSelect(query node) (obstacle string) {
	if len(query.list("group_sets")) > 0 || query["having"] != nil || query.text("aggregate_handling") != "STANDARD_HANDLING" {
		return "GROUP BY"
	}
	for _, modifier := range query.nodes("modifiers") {
		if name, ok := statefulModifiers[modifier.kind()]; ok {
			return name
		}
		obstacle = "LIMIT or OFFSET"
	}
	within(query, func(n node) {
		switch {
		case n.class() == "WINDOW":
			obstacle = "a window function"
		case f.isAggregate(n):
			obstacle = "the aggregate " + strings.TrimSuffix(n.function(), "_star")
		case n.class() == "SUBQUERY" && n.contains(f.isAggregate) && !slices.ContainsFunc(f.doubtful, query.is):
			f.doubtful = append(f.doubtful, query)
		}
	})
	return obstacle
}

func (f *flow) isAggregate(n node) bool {
	return n.class() == "FUNCTION" && f.query.service.engine.IsAggregate(n.function())
}

// streamableJoins give, for each side, the joins in which a row of that side
// decides its part of the result alone.
var streamableJoins = map[string][]string{"left": {"INNER", "LEFT", "SEMI", "ANTI"}, "right": {"INNER", "RIGHT"}}

func obstacleInJoin(join node, side string) string {
	switch manner := join.text("ref_type"); {
	case manner == "POSITIONAL":
		return "a POSITIONAL join"
	case side == "right" && !slices.Contains([]string{"REGULAR", "NATURAL", "CROSS"}, manner):
		return "an " + manner + " join that searches the stream"
	case !slices.Contains(streamableJoins[side], join.text("join_type")):
		return "a " + join.text("join_type") + " join with the stream on its " + side
	}
	return ""
}

// tablesInOrder lists the tables that a query's FROM reaches, from left to right,
// and then any others.
func (q *boundQuery) tablesInOrder(n node, common map[string][]*boundTable) (tables []*boundTable) {
	if name := n.tableName(); n.kind() == "BASE_TABLE" {
		if inner, ok := common[pushdown.FoldName(name[0])]; ok && len(name) == 1 {
			return inner
		} else if table := q.tables[nameKey(name)]; table != nil {
			return []*boundTable{table}
		}
	}
	for _, table := range n.commonTables() {
		inner := q.tablesInOrder(table.child("value"), common)
		if common = maps.Clone(common); common == nil {
			common = map[string][]*boundTable{}
		}
		common[pushdown.FoldName(table.text("key"))] = inner
	}
	for _, inFrom := range []bool{true, false} {
		n.eachChild(func(key string, child node) {
			if key == "cte_map" || inFrom != slices.Contains([]string{"from_table", "left", "right"}, key) {
				return
			}
			for _, table := range q.tablesInOrder(child, common) {
				if !slices.Contains(tables, table) {
					tables = append(tables, table)
				}
			}
		})
	}
	return tables
}
