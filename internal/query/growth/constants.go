package growth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/query/sqltree"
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

// constants rewrites the query's constant calls that can grow.
func (g guard) constants() error {
	names := constantNamesOf(g.tree.Root)
	calls := g.find(func(call *sqltree.Call) bool { return !names.readsColumn(call) && !names.plainlyFits(call, g.memory) })
	slices.Reverse(calls) // the innermost first
	return g.rewrite(calls, g.constantSQL)
}

// plainlyFits spares a call whose size is in its text. That of repeat also depends on what is repeated.
func (c constantNames) plainlyFits(call *sqltree.Call, limit int64) bool {
	return call.Name() != "repeat" && c.callSize(call)*bytesPerElement <= float64(limit) &&
		!slices.ContainsFunc(call.Values(), func(argument sqltree.Node) bool { return !sqltree.Is[*sqltree.Constant](argument) })
}

// constantSQL passes the arguments through a lambda, which evaluates each once and
// keeps the call itself from being folded before the check.
func (g guard) constantSQL(call *sqltree.Call, names []string) string {
	var members, arguments []string
	for i, name := range names {
		value, constant := name, sqltree.ConstantOf(call.Arguments[i].Value)
		if number, err := strconv.ParseInt(constant.Text, 10, 64); constant.Kind == sqltree.String && err == nil && isSizeArgument(call, i) {
			value = strconv.FormatInt(number, 10)
		} else if constant.Kind == sqltree.String || constant.Kind == sqltree.Null { // these take their type from the call
			arguments = append(arguments, name)
			continue
		}
		members, arguments = append(members, name+" := "+value), append(arguments, "flightgate_all."+name)
	}
	size := foldedBytesSQL(call.Name(), arguments)
	if size == "" || len(members) == 0 {
		return ""
	}
	return fmt.Sprintf(
		"list_transform([struct_pack(%s)], lambda flightgate_all: CASE WHEN CAST(CASE WHEN %s > %d THEN '%s' ELSE 'true' END AS BOOLEAN) THEN %s(%s) END)[1]",
		strings.Join(members, ", "), size, g.memory, tooLarge, pushdown.QuoteName(call.Name()), strings.Join(arguments, ", "))
}
