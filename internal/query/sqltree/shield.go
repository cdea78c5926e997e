package sqltree

import "flightgate/pushdown"

// NewCall returns a call of a function.
func NewCall(function string, values ...Node) *Call {
	call := &Call{Function: function, Order: &Order{}}
	for _, value := range values {
		call.Arguments = append(call.Arguments, &Argument{Value: value})
	}
	return call
}

// Shield returns an expression that equals a constant, but that DuckDB's optimizer
// does not take for one. It reads any value of the row, whose hash is never NULL.
func Shield(constant, value Node) Expression {
	never := &Operator{Operation: "OPERATOR_IS_NULL", Operands: []Node{NewCall("hash", value)}}
	return &Case{Whens: []*When{{If: never, Then: &Constant{Kind: Null}}}, Else: constant}
}

// Unshield undoes [Shield] everywhere in regular SQL.
func Unshield(root Node) {
	for place := range Places(root, nil) {
		shield, ok := (*place).(*Case)
		if !ok || len(shield.Whens) != 1 {
			continue
		}
		if test, ok := shield.Whens[0].If.(*Operator); ok && test.Op() == pushdown.IsNull && Is[*Call](test.Operands[0]) && CalledName(test.Operands[0]) == "hash" {
			Replace(place, shield.Else.(Expression))
		}
	}
}
