package growth

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// growingFunctions can make a result far larger than their arguments.
var growingFunctions = []string{
	"range", "generate_series", "repeat", "lpad", "rpad", "list_resize", "array_resize",
	"bitstring", "bar", "equi_width_bins", "printf", "format",
}

const (
	// smallConstant is the largest size that the binder may fold. Folding
	// happens outside any memory limit, and cannot always be interrupted.
	smallConstant = 10_000
	// largestConstant is the largest that an executor may.
	largestConstant = 100_000_000
	// unknownSize is too large to fold, but no reason to refuse a query.
	unknownSize = smallConstant + 0.5
)

// MayFold reports whether the query's constants are small enough for a binder to fold.
func MayFold(query sqltree.Node) bool { return constantNamesOf(query).size(query) <= smallConstant }

// sessionNames are functions that parse as columns, besides those that read the clock.
var sessionNames = []string{"current_date", "current_user", "session_user", "current_role", "user", "current_catalog", "current_schema"}

// constantNames look like columns, but may stand for a constant. Scopes are
// ignored: a mistake only sends a query to the fallback.
type constantNames map[string]bool

func constantNamesOf(query sqltree.Node) constantNames {
	names := constantNames{}
	for _, name := range slices.Concat(sqltree.ClockNames, sessionNames) {
		names[name] = true
	}
	names.addAliases(query)
	return names
}

func (c constantNames) addAliases(n sqltree.Node) {
	for child := range sqltree.Children(n) {
		c.addAliases(*child)
	}
	if query, ok := n.(*sqltree.Select); ok {
		for _, item := range query.Items {
			if alias := item.(sqltree.Expression).Info().Alias; alias != "" && !c.readsColumn(item) {
				c[pushdown.FoldName(alias)] = true
			}
		}
	}
}

func (c constantNames) readsColumn(n sqltree.Node) bool {
	switch n := n.(type) {
	case *sqltree.Lambda:
		return false
	case *sqltree.Column:
		return !slices.ContainsFunc(n.Names, func(name string) bool { return c[pushdown.FoldName(name)] })
	}
	for child := range sqltree.Children(n) {
		if c.readsColumn(*child) {
			return true
		}
	}
	return false
}

// isGrowing is never true of a call in FROM, which streams its rows.
func isGrowing(n sqltree.Node) bool {
	call, ok := n.(*sqltree.Call)
	return ok && slices.Contains(growingFunctions, call.Name())
}

func isSeries(function string) bool { return function == "range" || function == "generate_series" }

// size bounds the largest constant call that can grow. An argument that is not a
// plain number counts as just too large to fold.
func (c constantNames) size(n sqltree.Node) float64 {
	largest := 1.0
	if isGrowing(n) {
		return c.callSize(n.(*sqltree.Call))
	} else if sqltree.Is[*sqltree.Lambda](n) && sqltree.Has(n, isGrowing) { // once for each element of its list
		largest = unknownSize
	}
	for child := range sqltree.Children(n) {
		largest = max(largest, c.size(*child))
	}
	return largest
}

func (c constantNames) callSize(call *sqltree.Call) float64 {
	inner, own := 1.0, 1.0
	for _, argument := range call.Values() {
		inner = max(inner, c.size(argument))
	}
	if c.readsColumn(call) {
		return inner // not folded
	}
	if name := call.Name(); name == "printf" || name == "format" {
		return max(inner, unknownSize) // a width may be anywhere in the text
	}
	least := 1.0
	if inner == unknownSize {
		inner, least = 1, unknownSize
	}
	var numbers []float64
	for i, argument := range call.Values() {
		for sqltree.Is[*sqltree.Cast](argument) {
			argument = sqltree.Uncast(argument)
		}
		constant := sqltree.ConstantOf(argument)
		number, err := strconv.ParseFloat(constant.Text, 64)
		switch {
		case constant.Kind == "" || sqltree.Has(call, isCastToTime):
			least = unknownSize
		case err == nil && (constant.Kind != sqltree.String || isSizeArgument(call, i)):
			own, numbers = max(own, math.Abs(number)), append(numbers, number)
		}
	}
	if isSeries(call.Name()) && len(numbers) == len(call.Arguments) && len(numbers) > 1 {
		numbers = append(numbers, 1) // the default step
		own = math.Abs(numbers[1]-numbers[0]) / max(1, math.Abs(numbers[2]))
	}
	return max(least, inner*max(1, own))
}

// isSizeArgument tells repeat('x', '9') from repeat('9', 1).
func isSizeArgument(call *sqltree.Call, i int) bool { return i == 1 || len(call.Arguments) == 1 }

func isCastToTime(cast *sqltree.Cast) bool {
	name := strings.ToUpper(cast.To.Name)
	return strings.HasPrefix(name, "TIME") || name == "DATE"
}
