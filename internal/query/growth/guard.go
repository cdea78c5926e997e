package growth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// Guard refuses, or has DuckDB refuse, the values that would not fit in a query's memory.
func Guard(ctx context.Context, e engine.Engine, binder engine.Binder, tree *sqltree.Tree, memory int64) error {
	if !sqltree.Has(tree.Root, isGrowing) {
		return nil
	}
	g := guard{ctx, binder, tree, memory}
	if err := g.rows(e); err != nil {
		return err
	}
	switch size := constantNamesOf(tree.Root).size(tree.Root); {
	case size > largestConstant:
		return pushdown.Errorf(pushdown.ResourceExhausted,
			"a constant in the query has about %.3g elements, and the limit is %d; put range() in FROM to stream its rows", size, largestConstant)
	case size > smallConstant:
		return g.constants()
	}
	return nil
}

// NameLimit turns a failed check into a refusal.
func NameLimit(err error, allowed *limits.Limits) error {
	if err != nil && strings.HasSuffix(err.Error(), rowTooLarge) {
		return limits.QueryMemory.Refuse("a call such as range or repeat would make more than %s in one row, which is its share of the query's memory; put range() in FROM to stream its rows",
			limits.SizeText(allowed.QueryMemory/vectorRows))
	}
	if err == nil || !strings.Contains(err.Error(), "'"+tooLarge+"' to ") {
		return err
	}
	return limits.QueryMemory.Refuse("a constant in the query would take more than its %s of memory; put range() in FROM to stream its rows", limits.SizeText(allowed.QueryMemory))
}

type guard struct {
	ctx    context.Context
	binder engine.Binder
	tree   *sqltree.Tree
	memory int64
}

// find returns the places of the growing calls that need a check, outermost first.
func (g guard) find(needsCheck func(*sqltree.Call) bool) (places []*sqltree.Node) {
	for place := range sqltree.Places(g.tree.Root, nil) {
		if isGrowing(*place) && !sqltree.Has[*sqltree.Parameter](*place, nil) && needsCheck((*place).(*sqltree.Call)) {
			places = append(places, place)
		}
	}
	return places
}

// wholeCall is the name by which a check's SQL refers to the call that it checks.
const wholeCall = "flightgate_call"

// rewrite puts a check in the place of each call. check is given names for the
// call's arguments, and returns no SQL if it knows none.
func (g guard) rewrite(places []*sqltree.Node, check func(*sqltree.Call, []string) string) error {
	if len(places) == 0 {
		return nil
	}
	if err := g.tree.KeepNames(g.ctx, g.binder, isGrowing); err != nil {
		return err
	}
	for _, place := range places {
		call := (*place).(*sqltree.Call)
		given, names := map[string]sqltree.Node{wholeCall: call}, make([]string, len(call.Arguments))
		for i, argument := range call.Values() {
			names[i] = fmt.Sprint("flightgate_argument_", i)
			given[names[i]] = argument
		}
		sql := check(call, names)
		if sql == "" {
			continue
		}
		checked, err := sqltree.ParseExpression(g.ctx, g.binder, sql)
		if err != nil {
			return err
		}
		for _, inner := range slices.Collect(sqltree.Places(checked, nil)) {
			if column, ok := (*inner).(*sqltree.Column); ok && given[column.Names[0]] != nil {
				sqltree.Replace(inner, sqltree.Clone(given[column.Names[0]].(sqltree.Expression)))
			}
		}
		g.tree.Replace(place, checked)
	}
	return g.tree.Reparse(g.ctx, g.binder)
}

// foldedBytesSQL estimates what a call takes to fold. It is empty if unknown.
func foldedBytesSQL(function string, arguments []string) string {
	amount := func(i int) string {
		return strings.ReplaceAll("coalesce(TRY_CAST(X AS DOUBLE), epoch(TRY_CAST(X AS TIMESTAMP)), epoch(TRY_CAST(X AS INTERVAL)))",
			"(X ", "(CAST("+arguments[i]+" AS VARCHAR) ")
	}
	switch isSeries := isSeries(function); {
	case isSeries && len(arguments) == 1:
		return fmt.Sprintf("%d * %s", bytesPerElement, amount(0))
	case len(arguments) < 2:
	case isSeries && len(arguments) == 2:
		return fmt.Sprintf("%d * (%s - %s)", bytesPerElement, amount(1), amount(0))
	case isSeries:
		return fmt.Sprintf("%d * (%s - %s) / nullif(%s, 0)", bytesPerElement, amount(1), amount(0), amount(2))
	case function == "list_resize" || function == "array_resize":
		return fmt.Sprintf("%d * %s", bytesPerElement, amount(1))
	case function == "lpad" || function == "rpad":
		return fmt.Sprintf("%d * %s", bytesPerCharacter, amount(1))
	case function == "repeat":
		return fmt.Sprintf("%s * strlen(CAST(%s AS VARCHAR)) * CASE WHEN typeof(%[2]s) LIKE '%%]' THEN %d ELSE %d END",
			amount(1), arguments[0], bytesPerElement/3, bytesPerCharacter) // a list prints three characters or more for each element
	}
	return ""
}
