package bind

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// BindTemplate is [Binder.Bind], but may move predicates from the tree to the query's
// [Table], where only pushdown finds them.
func (b *Binder) BindTemplate(ctx context.Context, request Request) (*Query, error) {
	t, outline := b.templateOf(ctx, request)
	given := operands{constants: outline.Constants}
	if request.HasParameters() {
		given.parameters = request.Parameters.Columns()
	}
	if t != nil && t.parameters+outline.Parameters == len(given.parameters) {
		if q, err := b.fromTemplate(ctx, request, t, given); q != nil || err != nil {
			return q, err
		}
	}
	return b.Bind(ctx, request)
}

// describeTemplate gives no columns if the query must be described as it stands.
func (b *Binder) describeTemplate(ctx context.Context, request Request) (engine.Shape, error) {
	t, outline := b.templateOf(ctx, request)
	if t == nil || !t.hasLong && (t.parameters > 0 || request.HasParameters()) {
		return engine.Shape{}, nil
	}
	given := operands{constants: outline.Constants, wanted: make([]arrow.Field, t.parameters+outline.Parameters)}
	if request.HasParameters() && int(request.Parameters.NumCols()) != len(given.wanted) {
		return engine.Shape{}, nil
	}
	q, err := b.fromTemplate(ctx, request, t, given)
	if q == nil || slices.ContainsFunc(given.wanted, func(field arrow.Field) bool { return field.Type == nil }) {
		return engine.Shape{}, err
	}
	return engine.Shape{Columns: q.Columns, Parameters: given.wanted}, nil
}

// fromTemplate returns nil if the query must be bound as it stands.
func (b *Binder) fromTemplate(ctx context.Context, request Request, t *template, given operands) (*Query, error) {
	request.SQL, request.Parameters = t.residual, nil
	q, err := b.resolve(ctx, request, nil)
	if err != nil || len(q.ViewNames) > 0 || q.follows != nil {
		return nil, err
	}
	given.takesOpaque = t.hasLong
	for _, taken := range t.predicates {
		owner := owner{query: q, from: taken.from, columns: map[string]pushdown.Expr{}}
		filter, ok := given.filter(taken, &owner)
		if !ok {
			return nil, nil
		}
		owner.table.Predicates = append(owner.table.Predicates, filter)
	}
	if shape, err := b.describe(ctx, q); err == nil { // an error should quote the user's own text
		q.Columns = shape.Columns
		return q, nil
	}
	return nil, nil
}

// owner is the one table that has all the columns of a predicate.
type owner struct {
	query   *Query
	from    []member
	table   *Table
	columns map[string]pushdown.Expr // as the query spells them
}

func (o *owner) column(names []string) (pushdown.Expr, bool) {
	if known, ok := o.columns[nameKey(names)]; ok {
		return known, true
	}
	table, alias := o.query.tableFor(names, o.from)
	if table == nil || o.table != nil && o.table != table {
		return pushdown.Expr{}, false
	}
	at := table.names.Find(names[len(names)-1])
	if at < 0 || len(names) == 2 && (!pushdown.SameName(names[0], alias) || table.HasColumn(alias)) {
		return pushdown.Expr{}, false
	}
	column := pushdown.ColumnExpr(pushdown.TypeOf(table.Columns[at]), table.Columns[at].Name)
	o.table, o.columns[nameKey(names)] = table, column
	return column, true
}

// operands are one query's values for its template. They make only predicates
// whose meaning no cast can bend, and leave all others to DuckDB.
type operands struct {
	constants  []statement.Constant
	parameters []arrow.Array
	// wanted takes the place of parameters in a query that is only described, and gets their types.
	wanted []arrow.Field
	// takesOpaque gives a text the opaque type of its column, as the planner would.
	takesOpaque bool
}

func (p operands) filter(taken predicate, table *owner) (_ pushdown.Expr, ok bool) {
	if taken.terms != nil {
		terms := make([]pushdown.Expr, len(taken.terms))
		for i, term := range taken.terms {
			if terms[i], ok = p.filter(term, table); !ok {
				break
			}
		}
		return pushdown.Predicate(taken.op, terms...), ok
	}
	column, ok := table.column(taken.column)
	args := []pushdown.Expr{column}
	for _, operand := range taken.operands {
		items := p.items(operand)
		args = slices.Grow(args, len(items)+1)
		for i := 0; ok && i < len(items); i++ {
			var value pushdown.Value
			value, ok = p.value(items[i], operand.cast, column.Type)
			args = append(args, pushdown.LiteralExpr(value))
		}
	}
	return pushdown.Predicate(taken.op, args...), ok
}

// items returns what an operand stands for.
func (p operands) items(from operand) []statement.Item {
	if from.isParameter {
		return []statement.Item{{IsParameter: true, Position: int32(from.position)}}
	}
	constant := p.constants[from.position]
	if constant.Items != nil {
		return constant.Items
	} else if from.isNegated {
		constant.Value = "-" + constant.Value
	}
	return []statement.Item{{Value: constant.Value, IsText: constant.IsText}}
}

// maxOperandDigits keeps a number, and its comparison with a column, well within
// DuckDB's exact types.
const maxOperandDigits = 18

// textKinds are the types that a text constant has one plain spelling for.
var textKinds = []pushdown.Kind{pushdown.Varchar, pushdown.Date, pushdown.Timestamp}

// value returns an item as a value of a column's type, if it is exactly one.
func (p operands) value(item statement.Item, cast, as pushdown.Type) (pushdown.Value, bool) {
	isText, isNumber := slices.Contains(textKinds, as.Kind), as.Kind.IsInteger() && as.Kind != pushdown.HugeInt ||
		as.Kind == pushdown.Decimal && as.Precision <= maxOperandDigits
	if position := int(item.Position); item.IsParameter && position < len(p.wanted) {
		p.wanted[position] = as.Field(strconv.Itoa(position + 1))
		return pushdown.NullValue(as), isText || isNumber
	} else if item.IsParameter {
		value, ok := p.parameter(position)
		if !ok || value.Type == as && isText {
			return value, ok
		}
		if item.IsText = value.Type.Kind == pushdown.Varchar; !item.IsText && !value.Type.Kind.IsInteger() {
			return value, false
		}
		item.Value = value.Text()
	}
	if item.IsText && p.takesOpaque && as.Kind == pushdown.Opaque {
		return pushdown.BytesValue(as, []byte(item.Value)), !item.IsParameter && cast == pushdown.Type{} && as.String() == textType.String()
	} else if item.IsText {
		value, ok := sqltree.Constant{Kind: sqltree.String, Text: item.Value}.As(as)
		return value, ok && isText && (cast == pushdown.Type{} || cast == as)
	}
	if _, err := strconv.ParseFloat(item.Value, 64); err != nil || len(strings.TrimPrefix(item.Value, "-")) > maxOperandDigits || !isNumber {
		return pushdown.Value{}, false
	}
	return sqltree.Constant{Kind: sqltree.Numeric, Text: item.Value}.As(as)
}

func (p operands) parameter(position int) (pushdown.Value, bool) {
	if position >= len(p.parameters) || pushdown.TypeOf(arrow.Field{Type: p.parameters[position].DataType()}).Kind == pushdown.Other ||
		p.parameters[position].IsNull(0) || p.parameters[position].DataType().ID() == arrow.INTERVAL_MONTH_DAY_NANO {
		return pushdown.Value{}, false
	}
	value, err := parameterValue(p.parameters[position], 0)
	return value, err == nil
}
