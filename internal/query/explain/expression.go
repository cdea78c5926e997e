package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// How tightly an expression holds together. An operand that is looser than its place gets parentheses.
const (
	orLevel = iota
	andLevel
	notLevel
	comparisonLevel
	otherLevel
	sumLevel
	productLevel
	atomLevel
)

// These keep a plan short. The scan's own lines have its filters in full.
const (
	longestText = 200
	longestList = 20
)

// value is an expression as the user would write it.
type value struct {
	// bare is text without the tables' aliases.
	text, bare string
	level      int
	scans      scanSet
}

func word(text string) value { return value{text: text, bare: text, level: atomLevel} }

// phrase joins strings and values.
func phrase(level int, parts ...any) value {
	var text, bare strings.Builder
	var scans scanSet
	for _, part := range parts {
		v, ok := part.(value)
		if !ok {
			v = word(part.(string))
		}
		text.WriteString(v.text)
		bare.WriteString(v.bare)
		scans = scans.with(v.scans)
	}
	return value{text.String(), bare.String(), level, scans}
}

func list(level int, separator string, values []value) value {
	if len(values) == 1 {
		return values[0]
	}
	var parts []any
	for _, v := range values {
		parts = append(parts, separator, v)
	}
	return phrase(level, parts[min(1, len(parts)):]...)
}

func commas(values []value) value { return list(atomLevel, ", ", values) }

func (v value) atLeast(level int) value {
	if v.level < level {
		return phrase(atomLevel, "(", v, ")")
	}
	return v
}

// short keeps a column that is defined from others, which are too, from growing exponentially.
func (v value) short() value {
	v.text, v.bare = shortened(v.text), shortened(v.bare)
	return v
}

func shortened(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}

// printer writes expressions for people, and not to be run.
type printer struct {
	// known gives the value of a column or a subquery, or of any node that needs no printing.
	known func(sqltree.Node) (value, bool)
	// casts are the types that the user casts to. Any other cast is the binder's.
	casts map[string]bool
}

func (p printer) each(level int, nodes ...sqltree.Node) []value {
	values := make([]value, len(nodes))
	for i, n := range nodes {
		values[i] = p.print(n).atLeast(level)
	}
	return values
}

func (p printer) conjuncts(nodes []sqltree.Node) []value {
	if len(nodes) == 1 {
		return p.each(orLevel, nodes...)
	}
	return p.each(andLevel, nodes...)
}

// some is each, but counts the end of a long list.
func (p printer) some(level int, nodes []sqltree.Node) []value {
	values := p.each(level, nodes[:min(len(nodes), longestList)]...)
	if more := len(nodes) - longestList; more > 0 {
		values = append(values, word(fmt.Sprintf("… %d more", more)))
	}
	return values
}

func (p printer) print(n sqltree.Node) value {
	if v, ok := p.known(n); ok {
		return v
	}
	switch n := n.(type) {
	case *sqltree.Column:
		v := word(strings.Join(n.Names, "."))
		v.bare = n.Names[len(n.Names)-1]
		return v
	case *sqltree.Constant:
		return word(constantText(n))
	case *sqltree.Cast:
		return p.cast(n)
	case *sqltree.Collate:
		if strings.EqualFold(n.Collation, "C") {
			return p.print(n.Value)
		}
		return phrase(otherLevel, p.print(n.Value).atLeast(atomLevel), " COLLATE "+n.Collation)
	case *sqltree.Comparison:
		return list(comparisonLevel, " "+string(n.Op())+" ", p.each(otherLevel, n.Left, n.Right))
	case *sqltree.Between:
		parts := p.each(otherLevel, n.Value, n.Lower, n.Upper)
		return phrase(comparisonLevel, parts[0], " BETWEEN ", parts[1], " AND ", parts[2])
	case *sqltree.Conjunction:
		if n.Op() == pushdown.And {
			return list(andLevel, " AND ", p.some(andLevel, n.Operands))
		}
		return list(orLevel, " OR ", p.some(notLevel, n.Operands))
	case *sqltree.Operator:
		return p.operator(n)
	case *sqltree.Case:
		return p.cases(n)
	case *sqltree.Call:
		return p.call(n)
	case *sqltree.Window:
		return p.window(n)
	case *sqltree.Lambda:
		return phrase(orLevel, "lambda ", p.print(n.Parameters), ": ", p.print(n.Body))
	case *sqltree.Subquery:
		return p.subquery(n, "…")
	case *sqltree.Star:
		if !n.IsColumns {
			return word(strings.TrimPrefix(n.Table+".*", "."))
		}
	}
	return word("…")
}

func constantText(c *sqltree.Constant) string {
	switch c.Kind {
	case sqltree.Null:
		return "NULL"
	case sqltree.String:
		return pushdown.QuoteText(shortened(c.Text))
	case sqltree.Hex:
		return "X'" + shortened(c.Text) + "'"
	}
	return c.Text
}

// typeName is the same for all spellings of a type, and leaves out its modifiers.
func typeName(t *sqltree.Type) string {
	if scalar, ok := t.Scalar(); ok {
		return string(scalar.Kind)
	}
	return strings.ToUpper(t.Name)
}

func (p printer) cast(n *sqltree.Cast) value {
	constant := sqltree.ConstantOf(n.Value)
	to, isScalar := n.To.Scalar()
	switch isNumber := to.Kind.IsInteger() || to.Kind.IsFloat() || to.Kind == pushdown.Decimal; {
	case constant.Kind == sqltree.String && (isNumber || to.Kind == pushdown.Boolean):
		return word(shortened(constant.Text))
	case constant.Kind != "" || !n.Try && !p.casts[typeName(n.To)]:
		return p.print(n.Value)
	}
	name, target := "CAST(", typeName(n.To)
	if n.Try {
		name = "TRY_CAST("
	}
	if isScalar {
		target = shortened(to.String())
	}
	return phrase(atomLevel, name, p.print(n.Value), " AS "+target+")")
}

func (p printer) operator(n *sqltree.Operator) value {
	if or := sqltree.Unguarded(n); or != nil {
		return p.print(or)
	}
	if len(n.Operands) > 0 {
		switch op := n.Op(); {
		case op == pushdown.Not:
			return phrase(notLevel, "NOT ", p.print(n.Operands[0]).atLeast(atomLevel))
		case op == pushdown.IsNull, op == pushdown.IsNotNull:
			return phrase(comparisonLevel, p.print(n.Operands[0]).atLeast(otherLevel), " "+string(op))
		case op == pushdown.In:
			return phrase(comparisonLevel, p.print(n.Operands[0]).atLeast(otherLevel), " IN (", commas(p.some(orLevel, n.Operands[1:])), ")")
		case n.Operation == sqltree.Field:
			return p.member(n.Operands[0], n.Operands[1])
		case n.Operation == sqltree.Subscript:
			return phrase(atomLevel, p.print(n.Operands[0]).atLeast(atomLevel), "[", p.print(n.Operands[1]), "]")
		}
	}
	name := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Operation, "OPERATOR_"), "_FUNCTION"))
	return phrase(atomLevel, name+"(", commas(p.some(orLevel, n.Operands)), ")")
}

func (p printer) member(of, name sqltree.Node) value {
	return phrase(atomLevel, p.print(of).atLeast(atomLevel), "."+sqltree.ConstantOf(sqltree.Uncast(name)).Text)
}

func (p printer) cases(n *sqltree.Case) value {
	if n.IsRowCheck() {
		return p.print(n.Else)
	}
	parts := []any{"CASE"}
	for _, when := range n.Whens {
		parts = append(parts, " WHEN ", p.print(when.If), " THEN ", p.print(when.Then))
	}
	if sqltree.ConstantOf(sqltree.Uncast(n.Else)).Kind != sqltree.Null {
		parts = append(parts, " ELSE ", p.print(n.Else))
	}
	return phrase(atomLevel, append(parts, " END")...)
}

var (
	operatorWords  = map[string]string{"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE", "~~~": "GLOB"}
	operatorLevels = map[string]int{"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "//": productLevel, "%": productLevel}
)

func isSymbol(name string) bool { return !strings.ContainsFunc(name, unicode.IsLetter) }

// callName is what the user writes for a function.
func callName(name string) string {
	if name == "count_star" {
		return "count"
	}
	return cmp.Or(operatorWords[name], name)
}

func (p printer) call(n *sqltree.Call) value {
	name, args := n.Name(), n.Values()
	switch {
	case name == "struct_extract" && len(args) == 2 && sqltree.ConstantOf(sqltree.Uncast(args[1])).Kind == sqltree.String:
		return p.member(args[0], args[1])
	case name == "list_value":
		return phrase(atomLevel, "[", commas(p.some(orLevel, args)), "]")
	case isSymbol(name) && len(args) == 1:
		return phrase(productLevel, name, p.print(args[0]).atLeast(atomLevel))
	case isSymbol(name) && len(args) == 2:
		level := cmp.Or(operatorLevels[name], otherLevel)
		left, right := p.print(args[0]).atLeast(level), p.print(args[1]).atLeast(level+1)
		if text, ok := average(left.text, right.text); ok && name == "/" {
			bare, _ := average(left.bare, right.bare)
			return value{text, bare, atomLevel, left.scans}
		}
		return phrase(level, left, " "+callName(name)+" ", right)
	}
	var order []*sqltree.SortKey
	if n.Order != nil {
		order = n.Order.Keys
	}
	return p.function(name, n.Distinct, n.Arguments, order, n.Filter)
}

// average finds the avg that a source was offered as a sum and a count. For decimals the
// planner drops the sum's point, and scales the count to match.
func average(dividend, divisor string) (string, bool) {
	sum, isScaled := strings.CutPrefix(dividend, "replace(")
	argument, isSum := strings.CutPrefix(strings.TrimSuffix(sum, ", '.', '')"), "sum")
	if isScaled {
		return "avg" + argument, isSum && strings.HasPrefix(divisor, "(count"+argument+" * 1")
	}
	return "avg" + argument, isSum && divisor == "count"+argument
}

func (p printer) function(name string, distinct bool, arguments []*sqltree.Argument, order []*sqltree.SortKey, filter sqltree.Node) value {
	args := make([]value, len(arguments))
	for i, argument := range arguments {
		if args[i] = p.print(argument.Value); argument.Name != "" {
			args[i] = phrase(atomLevel, argument.Name+" := ", args[i])
		}
	}
	if len(args) == 0 && callName(name) == "count" {
		args = []value{word("*")}
	}
	parts := []any{callName(name) + "("}
	if distinct {
		parts = append(parts, "DISTINCT ")
	}
	if parts = append(parts, commas(args)); len(order) > 0 {
		parts = append(parts, " ORDER BY ", p.sortKeys(order))
	}
	if parts = append(parts, ")"); filter != nil {
		parts = append(parts, " FILTER (WHERE ", p.print(filter), ")")
	}
	return phrase(atomLevel, parts...)
}

func (p printer) sortKeys(keys []*sqltree.SortKey) value {
	values := make([]value, len(keys))
	for i, key := range keys {
		if values[i] = p.print(key.Value); key.Direction == sqltree.Descending {
			values[i] = phrase(atomLevel, values[i], " DESC")
		}
		if key.Nulls == sqltree.NullsFirst {
			values[i] = phrase(atomLevel, values[i], " NULLS FIRST")
		}
	}
	return commas(values)
}

func (p printer) window(n *sqltree.Window) value {
	var clauses []value
	if len(n.Partitions) > 0 {
		clauses = append(clauses, phrase(atomLevel, "PARTITION BY ", commas(p.each(orLevel, n.Partitions...))))
	}
	if len(n.Order) > 0 {
		clauses = append(clauses, phrase(atomLevel, "ORDER BY ", p.sortKeys(n.Order)))
	}
	if n.FrameStart != "UNBOUNDED_PRECEDING" || n.FrameEnd != "CURRENT_ROW_RANGE" {
		unit := "ROWS"
		bound := func(name string, offset sqltree.Node) value {
			words := strings.Split(name, "_")
			if last := words[len(words)-1]; slices.Contains([]string{"ROWS", "RANGE", "GROUPS"}, last) {
				unit, words = last, words[:len(words)-1]
			}
			if offset != nil {
				return phrase(atomLevel, p.print(offset), " "+words[len(words)-1])
			}
			return word(strings.Join(words, " "))
		}
		start, end := bound(n.FrameStart, n.StartOffset), bound(n.FrameEnd, n.EndOffset)
		clauses = append(clauses, phrase(atomLevel, unit+" BETWEEN ", start, " AND ", end))
	}
	return phrase(atomLevel, p.function(strings.ToLower(n.Function), n.Distinct, n.Arguments, nil, n.Filter), " OVER (", list(atomLevel, " ", clauses), ")")
}

func (p printer) subquery(n *sqltree.Subquery, name string) value {
	switch name = "(" + name + ")"; {
	case n.Operand != nil && n.Op() == pushdown.Equal:
		return phrase(comparisonLevel, p.print(n.Operand).atLeast(otherLevel), " IN "+name)
	case n.Operand != nil:
		return phrase(comparisonLevel, p.print(n.Operand).atLeast(otherLevel), " "+string(n.Op())+" ANY "+name)
	case n.Kind == "EXISTS":
		return word("EXISTS " + name)
	}
	return word(name)
}
