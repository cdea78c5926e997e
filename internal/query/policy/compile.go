package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// compiler makes the policy of one restriction on one table.
type compiler struct {
	*policy
	ctx        context.Context
	engine     engine.Engine
	fields     []arrow.Field
	readsClock bool
}

func (c *compiler) compile() (err error) {
	rules := c.restriction.Rules
	admits, masks := make([]formula, len(rules)), make([]map[string]formula, len(rules))
	c.masks = map[string]formula{}
	for i, rule := range rules {
		if admits[i], err = c.formula(cmp.Or(rule.Where, "true")); err != nil {
			return err
		}
		if masks[i], err = c.masksOf(rule); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(rules, func(rule catalog.Rule) bool { return rule.Where == "" }) {
		c.filter = joinFormulas(" OR ", admits...)
	}
	for _, field := range c.fields {
		c.combineMasks(field.Name, admits, masks)
	}
	return c.bind()
}

func (c *compiler) masksOf(rule catalog.Rule) (map[string]formula, error) {
	masks := map[string]formula{}
	for _, given := range rule.Masks {
		at := pushdown.FindName(c.fields, given.Column)
		if at < 0 && given.Required { // it may have been renamed, and would then show
			return nil, fmt.Errorf("it masks the column %q, which the table does not have", given.Column)
		} else if at < 0 || masks[c.fields[at].Name].sql != "" {
			continue
		}
		mask, err := c.formula(given.SQL)
		if err != nil {
			return nil, err
		}
		mask.sql = "CAST(" + mask.sql + " AS " + pushdown.TypeName(c.fields[at]) + ")"
		masks[c.fields[at].Name] = mask
	}
	return masks, nil
}

// combineMasks shows a value only in the rows of a rule that does not mask it.
func (c *compiler) combineMasks(column string, admits []formula, masks []map[string]formula) {
	var plain, masked []formula
	for i, rule := range c.restriction.Rules {
		mask, ok := masks[i][column]
		switch {
		case ok && len(masks) == 1:
			c.masks[column] = mask
			return
		case ok:
			masked = append(masked, joinFormulas(" THEN ", admits[i], mask))
		case rule.Where == "":
			return
		default:
			plain = append(plain, joinFormulas(" THEN ", admits[i], formula{pushdown.QuoteName(column), []string{column}}))
		}
	}
	if len(masked) > 0 {
		cases := joinFormulas(" WHEN ", append(plain, masked...)...)
		c.masks[column] = formula{"CASE WHEN " + cases.sql + " END", cases.columns}
	}
}

func joinFormulas(separator string, formulas ...formula) (joined formula) {
	texts := make([]string, len(formulas))
	for i, each := range formulas {
		texts[i], joined.columns = each.sql, append(joined.columns, each.columns...)
	}
	joined.sql = strings.Join(texts, separator)
	return joined
}

// formula checks that text is one expression over one row, and puts the
// principal's name and claims in it as constants.
func (c *compiler) formula(text string) (f formula, err error) {
	binder := c.engine.Binder("")
	t, err := sqltree.Parse(c.ctx, binder, "SELECT (\n"+text+"\n)")
	if err != nil {
		return f, err
	}
	query, ok := t.Root.(*sqltree.Select)
	if !ok || len(query.Items) != 1 || !sqltree.Is[*sqltree.NoTable](query.From) || query.Where != nil || len(query.Modifiers) > 0 {
		return f, fmt.Errorf("%q is not one expression", text)
	}
	if sqltree.Has(query, c.spansRows) {
		return f, fmt.Errorf("%q must depend on one row alone: no subquery, aggregate, window or unnest", text)
	}
	c.readsClock = c.readsClock || sqltree.Calls(c.engine, query, engine.PerQuery)
	for place := range sqltree.Places(query, nil) {
		name := sqltree.CalledName(*place)
		if call, ok := (*place).(*sqltree.Call); ok && name == claimFunction {
			constant, err := claimSQL(call, c.restriction.Claims)
			if err != nil {
				return f, err
			}
			t.Replace(place, &sqltree.Raw{SQL: constant})
		} else if name == "current_user" || name == "session_user" {
			t.Replace(place, &sqltree.Raw{SQL: pushdown.TextValue(c.restriction.User).SQL()})
		} else if column, ok := (*place).(*sqltree.Column); ok {
			for _, part := range column.Names {
				if at := pushdown.FindName(c.fields, part); at >= 0 {
					f.columns = append(f.columns, c.fields[at].Name)
				}
			}
		}
	}
	if sqltree.Has(query, c.ordersOpaque) {
		return f, fmt.Errorf("%q compares a column whose text does not compare as its type does; only = and IN may, or cast it to VARCHAR", text)
	}
	if err := cmp.Or(t.Reparse(c.ctx, binder), bind.CheckAllowed(query)); err != nil {
		return f, err
	}
	t.Root.(*sqltree.Select).Items[0].(sqltree.Expression).Info().Alias = formulaAlias // so that it is not given another
	if err := bind.KeepOwnOrder(c.ctx, binder, t, c.asText()); err != nil {
		return f, err
	}
	f.sql, err = sqltree.Print(c.ctx, binder, t.Root)
	f.sql = "(" + strings.TrimSuffix(strings.TrimPrefix(f.sql, "SELECT "), " AS "+formulaAlias) + ")"
	return f, err
}

const formulaAlias = "formula"

// A policy sees the text of an opaque column. Equal texts are equal values, so a test for
// equality admits no row too many, but any other might.
func (c *compiler) ordersOpaque(n sqltree.Node) bool {
	isOpaque := func(n sqltree.Node) bool {
		column, ok := n.(*sqltree.Column)
		return ok && slices.ContainsFunc(column.Names, func(name string) bool {
			at := pushdown.FindName(c.fields, name)
			return at >= 0 && pushdown.HoldsKind(c.fields[at], pushdown.Opaque) && !pushdown.TypeOf(c.fields[at]).ComparesAsText()
		})
	}
	switch n := n.(type) {
	case *sqltree.Comparison:
		return n.Op() != pushdown.Equal && (isOpaque(n.Left) || isOpaque(n.Right))
	case *sqltree.Between:
		return isOpaque(n.Value)
	case *sqltree.Operator:
		return n.Op() == pushdown.Not && sqltree.Has(n, func(inner sqltree.Expression) bool {
			in, isOperator := inner.(*sqltree.Operator)
			equal, isComparison := inner.(*sqltree.Comparison)
			return isOperator && in.Op() == pushdown.In && isOpaque(in.Operands[0]) || isComparison && (isOpaque(equal.Left) || isOpaque(equal.Right))
		})
	}
	return false
}

func (c *compiler) asText() []arrow.Field {
	fields := slices.Clone(c.fields)
	for i, field := range fields {
		if pushdown.HoldsKind(field, pushdown.Opaque) {
			fields[i] = pushdown.AsResult(field)
		}
	}
	return fields
}

func (c *compiler) spansRows(n sqltree.Node) bool {
	switch n := n.(type) {
	case *sqltree.Subquery, *sqltree.Window, *sqltree.Star, *sqltree.Parameter:
		return true
	case *sqltree.Call:
		return n.Name() == "unnest" || n.Name() != claimFunction && c.engine.IsAggregate(n.Name())
	}
	return false
}

// bind checks the policy against the table's columns, and plans its filter as
// that of any query is, to learn what a source can be offered.
func (c *compiler) bind() error {
	from, items := " FROM "+guardedName+" WHERE "+cmp.Or(c.filter.sql, "true"), []string{"1"}
	for _, column := range slices.Sorted(maps.Keys(c.masks)) {
		items = append(items, c.masks[column].sql)
	}
	q, err := bind.Over(c.ctx, c.engine, &plan.Held{Columns: arrow.NewSchema(c.asText(), nil)}, guardedName, "SELECT *"+from)
	if err != nil {
		return err
	}
	if _, err := q.Binder.Describe(c.ctx, q.Scope, "SELECT "+strings.Join(items, ", ")+from); err != nil || c.filter.sql == "" {
		return err
	}
	p, err := planner.New(c.ctx, q)
	switch {
	case err != nil:
	case len(p.Scans) == 0:
		c.admitsNone = true
	case len(p.Scans) == 1:
		work := p.Scans[0].Work
		c.pushed = slices.DeleteFunc(slices.Clone(work.Filters), func(filter pushdown.Expr) bool { return slices.ContainsFunc(filter.Columns(), c.isOpaque) })
		c.isWhole = p.OneStage && work.Limit == nil && len(c.pushed) == len(work.Filters)
	}
	return err
}

// isOpaque keeps a filter on such text from the source, which would compare the values.
func (c *compiler) isOpaque(column pushdown.Path) bool {
	field, _ := column[:1].Find(c.fields)
	return pushdown.HoldsKind(field, pushdown.Opaque)
}
