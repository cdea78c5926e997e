package bind

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// BindTemplate is [Binder.Bind], but may move predicates from the tree to the query's
// [Table], where only pushdown finds them.
func (b *Binder) BindTemplate(ctx context.Context, request Request) (*Query, error) {
	if q, err := b.fromTemplate(ctx, request); q != nil || err != nil {
		return q, err
	}
	return b.Bind(ctx, request)
}

// fromTemplate returns nil if the query must be bound as it stands.
func (b *Binder) fromTemplate(ctx context.Context, request Request) (*Query, error) {
	t, constants := b.templateOf(ctx, request)
	given := operands{constants: constants}
	if request.HasParameters() {
		given.parameters = request.Parameters.Columns()
	}
	if t == nil || t.parameters != len(given.parameters) {
		return nil, nil
	}
	request.SQL, request.Parameters = t.residual, nil
	q, err := b.resolve(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	_, from := singleTable(q.Tree.Root)
	if from == nil || q.Table(from) == nil || len(q.ViewNames) > 0 {
		return nil, nil
	}
	for _, taken := range t.predicates {
		if !given.add(taken, q.Table(from), cmp.Or(from.Alias, from.Last)) {
			return nil, nil
		}
	}
	if shape, err := b.describe(ctx, q); err == nil { // an error should quote the user's own text
		q.Columns = shape.Columns
		return q, nil
	}
	return nil, nil
}

// operands are one query's values for its template. They make only predicates
// whose meaning no cast can bend, and leave all others to DuckDB.
type operands struct {
	constants  []statement.Constant
	parameters []arrow.Array
}

func (p operands) add(taken predicate, table *Table, alias string) bool {
	names := taken.column
	at := pushdown.FindName(table.Columns, names[len(names)-1])
	if at < 0 || len(names) == 2 && (!pushdown.SameName(names[0], alias) || table.HasColumn(alias)) {
		return false
	}
	field := table.Columns[at]
	args := []pushdown.Expr{pushdown.ColumnExpr(pushdown.TypeOf(field), field.Name)}
	for _, operand := range taken.operands {
		value, ok := p.value(operand, args[0].Type)
		if !ok {
			return false
		}
		args = append(args, pushdown.LiteralExpr(value))
	}
	table.Predicates = append(table.Predicates, pushdown.Predicate(taken.op, args...))
	return true
}

// maxOperandDigits keeps a number, and its comparison with a column, well within
// DuckDB's exact types.
const maxOperandDigits = 18

// textKinds are the types that a text constant has one plain spelling for.
var textKinds = []pushdown.Kind{pushdown.Varchar, pushdown.Date, pushdown.Timestamp}

// value returns an operand as a value of a column's type, if it is exactly one.
func (p operands) value(from operand, as pushdown.Type) (pushdown.Value, bool) {
	var constant statement.Constant
	if from.isParameter {
		switch value, ok := p.parameter(from.position); {
		case !ok || value.Type == as && slices.Contains(textKinds, as.Kind):
			return value, ok
		case value.Type.Kind == pushdown.Varchar:
			constant = statement.Constant{Value: string(value.Data), IsText: true}
		case value.Type.Kind.IsInteger():
			constant.Value = value.Text()
		default:
			return value, false
		}
	} else {
		constant = p.constants[from.position]
	}
	if constant.IsText {
		value, ok := sqltree.Constant{Kind: sqltree.String, Text: constant.Value}.As(as)
		return value, ok && slices.Contains(textKinds, as.Kind) && (from.cast == pushdown.Type{} || from.cast == as)
	}
	if from.isNegated {
		constant.Value = "-" + constant.Value
	}
	_, _, isBounded := as.Kind.Range()
	if _, err := strconv.ParseFloat(constant.Value, 64); err != nil || len(strings.TrimPrefix(constant.Value, "-")) > maxOperandDigits ||
		!isBounded && (as.Kind != pushdown.Decimal || as.Precision > maxOperandDigits) {
		return pushdown.Value{}, false
	}
	return sqltree.Constant{Kind: sqltree.Numeric, Text: constant.Value}.As(as)
}

func (p operands) parameter(position int) (pushdown.Value, bool) {
	if position >= len(p.parameters) || pushdown.TypeOf(arrow.Field{Type: p.parameters[position].DataType()}).Kind == pushdown.Other ||
		p.parameters[position].IsNull(0) || p.parameters[position].DataType().ID() == arrow.INTERVAL_MONTH_DAY_NANO {
		return pushdown.Value{}, false
	}
	value, err := parameterValue(p.parameters[position], 0)
	return value, err == nil
}
