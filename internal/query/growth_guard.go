package query

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/pushdown"
)

// Binders and executors build a constant outside any memory limit, and cannot be stopped
// meanwhile. The size of range(1000 * 1000 * 1000) is not in its text, so each
// such call is rewritten to work out its size first, and to fail if that is too much.
const (
	// tooLarge is in the error of the cast by which the check fails. Unlike
	// error(), a cast lets DuckDB compute the constant once, not for each row.
	tooLarge = "flightgate: too large "
	// Folding a constant copies it several times.
	bytesPerElement   = 128
	bytesPerCharacter = 4
)

// nameTooLarge turns a failed check into a refusal.
func nameTooLarge(err error, allowed *limits.Limits) error {
	if err != nil && strings.HasSuffix(err.Error(), rowTooLarge) {
		return limits.QueryMemory.Refuse("a call such as range or repeat would make more than %s in one row, which is its share of the query's memory; put range() in FROM to stream its rows",
			sizeText(allowed.QueryMemory/vectorRows))
	}
	if err == nil || !strings.Contains(err.Error(), "'"+tooLarge+"' to ") {
		return err
	}
	return limits.QueryMemory.Refuse("a constant in the query would take more than its %s of memory; put range() in FROM to stream its rows", sizeText(allowed.QueryMemory))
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

// guardConstants rewrites the query's constant calls that can grow.
func (q *boundQuery) guardConstants(binder *engine.Binder) error {
	names, limit := constantNamesOf(q.tree.root()), q.service.limits.Get().QueryMemory
	var calls []node // the innermost first
	var find func(n node)
	find = func(n node) {
		if n.kind() == "TABLE_FUNCTION" {
			n.child("function").eachChild(func(_ string, child node) { find(child) })
			return
		}
		n.eachChild(func(_ string, child node) { find(child) })
		if isGrowing(n) && !names.readsColumn(n) && !n.contains(isParameter) && !names.plainlyFits(n, limit) {
			calls = append(calls, n)
		}
	}
	find(q.tree.root())
	if len(calls) == 0 {
		return nil
	}
	q.tree.changed = true
	err := q.tree.keepNames(binder, isGrowing)
	for i := 0; i < len(calls) && err == nil; i++ {
		err = guardCall(binder, calls[i], limit)
	}
	return err
}

// plainlyFits spares a call whose size is in its text. That of repeat also depends on what is repeated.
func (c constantNames) plainlyFits(call node, limit int64) bool {
	return call.function() != "repeat" && c.callSize(call)*bytesPerElement <= float64(limit) &&
		!slices.ContainsFunc(call.arguments(), func(argument node) bool { return argument.class() != "CONSTANT" })
}

// guardCall passes the arguments through a lambda, which evaluates each once and
// keeps the call itself from being folded before the check.
func guardCall(binder *engine.Binder, call node, limit int64) error {
	const prefix = "flightgate_argument_"
	given := map[string]node{}
	var members, arguments []string
	for i, argument := range call.arguments() {
		name, literal := prefix+strconv.Itoa(i), argument.child("literal")
		given[name] = argument
		value, isText := name, literal.text("kind") == "STRING"
		if number, err := strconv.ParseInt(literal.text("text"), 10, 64); isText && err == nil && isSizeArgument(call, i) {
			value = strconv.FormatInt(number, 10)
		} else if isText || strings.Contains(literal.text("kind"), "NULL") { // these take their type from the call
			arguments = append(arguments, name)
			continue
		}
		members, arguments = append(members, name+" := "+value), append(arguments, "flightgate_call."+name)
	}
	size := foldedBytesSQL(call.function(), arguments)
	if size == "" || len(members) == 0 {
		return nil
	}
	guard, err := parse(binder, fmt.Sprintf(
		"SELECT list_transform([struct_pack(%s)], lambda flightgate_call: CASE WHEN CAST(CASE WHEN %s > %d THEN '%s' ELSE 'true' END AS BOOLEAN) THEN %s(%s) END)[1]",
		strings.Join(members, ", "), size, limit, tooLarge, pushdown.QuoteName(call.function()), strings.Join(arguments, ", ")))
	if err != nil {
		return err
	}
	guarded := guard.root().nodes("select_list")[0]
	fillIn(guarded, given)
	guarded["alias"] = call.text("alias")
	call.become(guarded)
	return nil
}

// fillIn puts expressions in place of the columns that have their names.
func fillIn(expression node, given map[string]node) {
	var places []node
	expression.walk(func(n node) {
		if names := n.texts("column_names"); len(names) == 1 && given[names[0]] != nil {
			places = append(places, n)
		}
	})
	for _, place := range places {
		argument := maps.Clone(given[place.texts("column_names")[0]])
		argument["alias"] = place.text("alias")
		place.become(argument)
	}
}

func isSeries(function string) bool { return function == "range" || function == "generate_series" }

// limitGrowth refuses, or has DuckDB refuse, the values that would not fit in memory.
func (q *boundQuery) limitGrowth() error {
	rewrite := func(edit func(*engine.Binder) error) error {
		if err := q.withBinder(edit); err != nil {
			return err
		}
		return q.applyEdits(&q.tree)
	}
	if calls := q.growingCalls(); len(calls) > 0 {
		if err := rewrite(func(binder *engine.Binder) error { return q.guardRows(binder, calls) }); err != nil {
			return err
		}
	}
	switch size := constantSize(q.tree.root()); {
	case size > largestConstant:
		return pushdown.Errorf(pushdown.ResourceExhausted,
			"a constant in the query has about %.3g elements, and the limit is %d; put range() in FROM to stream its rows", size, largestConstant)
	case size > smallConstant:
		return rewrite(q.guardConstants)
	}
	return nil
}
