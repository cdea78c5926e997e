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

// ShieldAtOnce is [Shield] without a CASE, of which DuckDB prints many in cubic time. It takes
// only what is truly constant, and has that evaluated while the query is bound.
func ShieldAtOnce(constant, value Node) Expression {
	return NewCall("constant_or_null", constant, NewCall("hash", value))
}

// Unshield undoes both everywhere in regular SQL.
func Unshield(root Node) {
	isHash := func(n Node) bool { return Is[*Call](n) && CalledName(n) == "hash" }
	for place := range Places(root, nil) {
		switch shield := (*place).(type) {
		case *Case:
			if test, ok := shield.Whens[0].If.(*Operator); ok && len(shield.Whens) == 1 && test.Op() == pushdown.IsNull && isHash(test.Operands[0]) {
				Replace(place, shield.Else.(Expression))
			}
		case *Call:
			if values := shield.Values(); shield.Name() == "constant_or_null" && len(values) == 2 && isHash(values[1]) {
				Replace(place, values[0].(Expression))
			}
		}
	}
}
