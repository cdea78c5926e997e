package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/engine"
)

// DuckDB computes a whole vector of values outside its memory limit, so range(id)
// over large ids would exhaust the machine. Such a call is rewritten to refuse a
// row that needs more than its share of the query's memory.

const (
	// rowTooLarge is in the error by which the check fails.
	rowTooLarge = "flightgate: a row grows too large"
	vectorRows  = 2048
	// smallGrowth is a size in the query's text that needs no check.
	smallGrowth = 1024
	// bytesInVector is what an element of a list takes once it is computed.
	bytesInVector = 8
)

// growingCalls finds the calls on columns that can be checked. The check repeats
// the arguments, so they must be steady, and must hold no such call themselves.
func (q *boundQuery) growingCalls() (calls []node) {
	root := q.tree.root()
	if !root.contains(isGrowing) {
		return nil
	}
	names := constantNamesOf(root)
	var streaming []node
	root.walk(func(n node) {
		if n.kind() == "TABLE_FUNCTION" {
			streaming = append(streaming, n.child("function"))
		}
		if !isGrowing(n) || !names.readsColumn(n) || slices.ContainsFunc(streaming, n.is) || n.contains(isParameter) || q.calls(n, engine.Volatile) {
			return
		}
		arguments := n.arguments()
		if len(arguments) > 1 && !isSeries(n.function()) {
			if size, err := strconv.Atoi(arguments[1].child("literal").text("text")); err == nil && size <= smallGrowth {
				return
			}
		}
		if !slices.ContainsFunc(arguments, func(argument node) bool { return argument.contains(isGrowing) }) {
			calls = append(calls, n)
		}
	})
	return calls
}

func (q *boundQuery) guardRows(binder *engine.Binder, calls []node) error {
	if err := q.tree.keepNames(binder, isGrowing); err != nil {
		return err
	}
	for _, call := range calls {
		share := q.service.limits.Get().QueryMemory / vectorRows * bytesPerCharacter
		if isSeries(call.function()) || strings.HasSuffix(call.function(), "resize") {
			share = share / bytesPerCharacter * bytesPerElement / bytesInVector
		}
		given, names := map[string]node{"flightgate_call": call}, make([]string, len(call.arguments()))
		for i, argument := range call.arguments() {
			names[i] = fmt.Sprint("flightgate_argument_", i)
			given[names[i]] = argument
		}
		size := foldedBytesSQL(call.function(), names)
		if size == "" {
			continue
		}
		guard, err := parse(binder, fmt.Sprintf("SELECT CASE WHEN %s > %d THEN error('%s') ELSE flightgate_call END", size, share, rowTooLarge))
		if err != nil {
			return err
		}
		guarded := guard.root().nodes("select_list")[0]
		fillIn(guarded, given)
		guarded["alias"], q.tree.changed = call.text("alias"), true
		call.become(guarded)
	}
	return nil
}
