package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// bindPeeled binds the rest of a query's template, and gives its table the peeled
// conditions. It returns nil if the query must be bound as it stands.
func (s *Service) bindPeeled(ctx context.Context, request Request, row int) (*boundQuery, error) {
	if request.Settings.NoPushdown || request.unpeeled {
		return nil, nil
	}
	t, constants := (&boundQuery{ctx: ctx, service: s, request: request}).templateOf(request.SQL)
	given := peeling{constants: constants, row: row}
	if request.hasParameters() {
		given.parameters = request.Parameters.Columns()
	}
	if t == nil || t.parameters != len(given.parameters) {
		return nil, nil
	}
	request.SQL, request.Parameters = t.rest, nil
	q, err := s.bind(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	from := q.tree.root().child("from_table")
	if given.table = q.tables[nameKey(from.tableName())]; from.kind() != "BASE_TABLE" || given.table == nil || len(q.viewsUsed) > 0 {
		return nil, nil
	}
	given.alias = cmp.Or(from.text("alias"), from.text("table_name"))
	for _, condition := range t.conditions {
		if !given.add(condition) {
			return nil, nil
		}
	}
	return q, nil
}

// peeling turns one query's peeled conditions into filters. It takes only those
// whose meaning no cast can bend, and leaves all others to DuckDB.
type peeling struct {
	constants  []statement.Constant
	parameters []arrow.Array
	row        int
	table      *boundTable
	alias      string
}

func (p peeling) add(condition peeledCondition) bool {
	if len(condition.column) == 0 { // such as the 1 = 1 that tools start a WHERE with
		left, isLeft := p.value(condition.operands[0], bigIntType)
		right, isRight := p.value(condition.operands[1], bigIntType)
		test := pushdown.Predicate(condition.op, pushdown.ColumnExpr(bigIntType, ""), pushdown.LiteralExpr(right))
		return isLeft && isRight && test.MustMatch(func(pushdown.Path) pushdown.Bounds { return pushdown.BoundsOf(left) })
	}
	names := condition.column
	at := indexOfName(p.table.columns, names[len(names)-1])
	if at < 0 || len(names) == 2 && (!pushdown.SameName(names[0], p.alias) || p.table.hasColumn(p.alias)) {
		return false
	}
	field := p.table.columns[at]
	args := []pushdown.Expr{pushdown.ColumnExpr(pushdown.TypeOf(field), field.Name)}
	for _, operand := range condition.operands {
		value, ok := p.value(operand, args[0].Type)
		if !ok {
			return false
		}
		args = append(args, pushdown.LiteralExpr(value))
	}
	p.table.peeled = append(p.table.peeled, pushdown.Predicate(condition.op, args...))
	return true
}

// maxPeeledDigits keeps a number, and its comparison with a column, well within
// DuckDB's exact types.
const maxPeeledDigits = 18

// textKinds are the types that a text constant has one plain spelling for.
var textKinds = []pushdown.Kind{pushdown.Varchar, pushdown.Date, pushdown.Timestamp}

// value returns an operand as a value of a column's type, if it is exactly one.
func (p peeling) value(from operand, as pushdown.Type) (pushdown.Value, bool) {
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
		value, ok := parseLiteral(as, "STRING", constant.Value)
		return value, ok && slices.Contains(textKinds, as.Kind) && (from.cast == pushdown.Type{} || from.cast == as)
	}
	if from.isNegated {
		constant.Value = "-" + constant.Value
	}
	_, isBounded := integerRanges[as.Kind]
	if _, err := strconv.ParseFloat(constant.Value, 64); err != nil || len(strings.TrimPrefix(constant.Value, "-")) > maxPeeledDigits ||
		!isBounded && (as.Kind != pushdown.Decimal || as.Precision > maxPeeledDigits) {
		return pushdown.Value{}, false
	}
	return parseLiteral(as, "NUMERIC", constant.Value)
}

func (p peeling) parameter(position int) (pushdown.Value, bool) {
	if position >= len(p.parameters) || pushdown.TypeOf(arrow.Field{Type: p.parameters[position].DataType()}).Kind == pushdown.Other ||
		p.parameters[position].IsNull(p.row) || p.parameters[position].DataType().ID() == arrow.INTERVAL_MONTH_DAY_NANO {
		return pushdown.Value{}, false
	}
	value, err := parameterValue(p.parameters[position], p.row)
	return value, err == nil
}
