package query

import (
	"math"
	"slices"
	"strconv"
	"strings"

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

// constantSize bounds the size of the largest constant call that can grow. An
// argument that is not a plain number counts as just too large to fold.
func constantSize(query node) float64 { return constantNamesOf(query).size(query) }

func constantNamesOf(query node) constantNames {
	names := constantNames{}
	for _, name := range slices.Concat(clockNames, sessionNames) {
		names[name] = true
	}
	names.addAliases(query)
	return names
}

// sessionNames are functions that parse as columns, besides clockNames.
var sessionNames = []string{"current_date", "current_user", "session_user", "current_role", "user", "current_catalog", "current_schema"}

// constantNames look like columns, but may stand for a constant. Scopes are
// ignored: a mistake only sends a query to the fallback.
type constantNames map[string]bool

func (c constantNames) addAliases(n node) {
	n.eachChild(func(_ string, child node) { c.addAliases(child) })
	for _, item := range n.nodes("select_list") {
		if alias := item.text("alias"); alias != "" && !c.readsColumn(item) {
			c[pushdown.FoldName(alias)] = true
		}
	}
}

func (c constantNames) readsColumn(expression node) bool {
	if expression.class() == "LAMBDA" { // whose parameters parse as columns
		return false
	}
	if names := expression.texts("column_names"); len(names) > 0 {
		return !slices.ContainsFunc(names, func(name string) bool { return c[pushdown.FoldName(name)] })
	}
	reads := false
	expression.eachChild(func(_ string, child node) { reads = reads || c.readsColumn(child) })
	return reads
}

func isGrowing(n node) bool {
	return n.class() == "FUNCTION" && slices.Contains(growingFunctions, n.function())
}

func (c constantNames) size(n node) float64 {
	largest := 1.0
	switch {
	case n.kind() == "TABLE_FUNCTION": // which streams its rows
		n = n.child("function")
	case isGrowing(n):
		return c.callSize(n)
	case n.class() == "LAMBDA" && n.contains(isGrowing): // once for each element of its list
		largest = unknownSize
	}
	n.eachChild(func(_ string, child node) { largest = max(largest, c.size(child)) })
	return largest
}

func (c constantNames) callSize(call node) float64 {
	inner, own := 1.0, 1.0
	for _, argument := range call.arguments() {
		inner = max(inner, c.size(argument))
	}
	if c.readsColumn(call) {
		return inner // not folded
	}
	if name := call.function(); name == "printf" || name == "format" {
		return max(inner, unknownSize) // a width may be anywhere in the text
	}
	least := 1.0
	if inner == unknownSize {
		inner, least = 1, unknownSize
	}
	var numbers []float64
	for i, argument := range call.arguments() {
		for argument.class() == "CAST" {
			argument = argument.child("child")
		}
		number, err := strconv.ParseFloat(argument.child("literal").text("text"), 64)
		switch {
		case argument.class() != "CONSTANT" || call.contains(isCastToTime):
			least = unknownSize
		case err == nil && (argument.child("literal").text("kind") != "STRING" || isSizeArgument(call, i)):
			own, numbers = max(own, math.Abs(number)), append(numbers, number)
		}
	}
	if isSeries(call.function()) && len(numbers) == len(call.arguments()) && len(numbers) > 1 {
		numbers = append(numbers, 1) // the default step
		own = math.Abs(numbers[1]-numbers[0]) / max(1, math.Abs(numbers[2]))
	}
	return max(least, inner*max(1, own))
}

// isSizeArgument tells repeat('x', '9') from repeat('9', 1).
func isSizeArgument(call node, i int) bool { return i == 1 || len(call.arguments()) == 1 }

func isCastToTime(n node) bool {
	name := n.child("type_expr").text("type_name")
	return strings.HasPrefix(strings.ToUpper(name), "TIME") || strings.EqualFold(name, "DATE")
}
