package growth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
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

// rows rewrites the calls on columns that can be checked. The check repeats the
// arguments, so they must be steady, and must hold no such call themselves.
func (g guard) rows(e engine.Engine) error {
	names := constantNamesOf(g.tree.Root)
	return g.rewrite(g.find(func(call *sqltree.Call) bool {
		arguments := call.Values()
		if len(arguments) > 1 && !isSeries(call.Name()) {
			if size, err := strconv.Atoi(sqltree.ConstantOf(arguments[1]).Text); err == nil && size <= smallGrowth {
				return false
			}
		}
		return names.readsColumn(call) && !sqltree.Calls(e, call, engine.Volatile) &&
			!slices.ContainsFunc(arguments, func(argument sqltree.Node) bool { return sqltree.Has(argument, isGrowing) })
	}), g.rowSQL)
}

func (g guard) rowSQL(call *sqltree.Call, names []string) string {
	share := g.memory / vectorRows * bytesPerCharacter
	if isSeries(call.Name()) || strings.HasSuffix(call.Name(), "resize") {
		share = share / bytesPerCharacter * bytesPerElement / bytesInVector
	}
	size := foldedBytesSQL(call.Name(), names)
	if size == "" {
		return ""
	}
	return fmt.Sprintf("CASE WHEN %s > %d THEN error('%s') ELSE %s END", size, share, rowTooLarge, wholeCall)
}
