package query

import (
	"math"
	"slices"
	"strconv"
	"strings"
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
)

// constantSize bounds the size of the largest constant call that can grow. An
// argument that is not a plain number counts as just too large to fold.
func constantSize(n node) float64 {
	largest := 1.0
	if n.kind() == "TABLE_FUNCTION" { // which streams its rows
		n = n.child("function")
	} else if slices.Contains(growingFunctions, n.function()) && n.class() == "FUNCTION" {
		return callSize(n)
	}
	n.eachChild(func(_ string, child node) { largest = max(largest, constantSize(child)) })
	return largest
}

func callSize(call node) float64 {
	inner, own := 1.0, 1.0
	for _, argument := range call.arguments() {
		inner = max(inner, constantSize(argument))
	}
	if call.contains(func(n node) bool { return n.class() == "COLUMN_REF" }) {
		return inner // not folded
	}
	if name := call.function(); name == "printf" || name == "format" {
		return max(inner, smallConstant+1) // a width may be anywhere in the text
	}
	var numbers []float64
	for _, argument := range call.arguments() {
		for argument.class() == "CAST" {
			argument = argument.child("child")
		}
		number, err := strconv.ParseFloat(argument.child("literal").text("text"), 64)
		switch {
		case argument.class() != "CONSTANT" || call.contains(isCastToTime):
			own = max(own, smallConstant+1)
		case err == nil && argument.child("literal").text("kind") != "STRING":
			own, numbers = max(own, math.Abs(number)), append(numbers, number)
		}
	}
	if name := call.function(); (name == "range" || name == "generate_series") && len(numbers) == len(call.arguments()) && len(numbers) > 1 {
		numbers = append(numbers, 1) // the default step
		own = math.Abs(numbers[1]-numbers[0]) / max(1, math.Abs(numbers[2]))
	}
	return inner * max(1, own)
}

func isCastToTime(n node) bool {
	name := n.child("type_expr").text("type_name")
	return strings.HasPrefix(strings.ToUpper(name), "TIME") || strings.EqualFold(name, "DATE")
}
