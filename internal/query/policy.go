package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// policyZone keeps a client's time zone from moving a policy's bounds.
const policyZone = "UTC"

// policy is a restriction made ready for one table's columns.
type policy struct {
	restriction *catalog.Restriction
	// filter has no SQL if every row shows.
	filter formula
	masks  map[string]formula // by column
	// pushed are conditions that the filter implies, and with isWhole all of it.
	pushed  []pushdown.Expr
	isWhole bool
	// admitsNone says that the filter is false whatever the row.
	admitsNone bool
}

// formula is a SQL expression, and the table's columns that it may read.
type formula struct {
	sql     string
	columns []string
}

// maxPolicies bounds the cache of compiled policies.
const maxPolicies = 1024

type policyCache struct {
	mu       sync.Mutex
	compiled map[string]*policy
}

// guard implements [catalog.Guard].
func (s *Service) guard(ctx context.Context, table pushdown.Table, restriction *catalog.Restriction) (pushdown.Table, error) {
	key := string(restriction.Fingerprint()) + table.Schema().String()
	s.policies.mu.Lock()
	compiled := s.policies.compiled[key]
	s.policies.mu.Unlock()
	if compiled != nil {
		return guardedTable{table, compiled, s}, nil
	}
	compiler := policyCompiler{policy: policy{restriction: restriction}, fields: table.Schema().Fields(), timeless: true}
	compiler.query = &boundQuery{ctx: ctx, service: s, tables: map[string]*boundTable{}}
	if err := compiler.compile(table.Schema()); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"the policy on table %s cannot be applied, so nothing of it is shown: %w", restriction.Table, engine.WithoutSQL(err))
	}
	if compiled = new(compiler.policy); compiler.timeless {
		s.policies.mu.Lock()
		defer s.policies.mu.Unlock()
		if s.policies.compiled == nil || len(s.policies.compiled) >= maxPolicies {
			s.policies.compiled = map[string]*policy{}
		}
		s.policies.compiled[key] = compiled
	}
	return guardedTable{table, compiled, s}, nil
}

type policyCompiler struct {
	policy
	query    *boundQuery
	fields   []arrow.Field
	timeless bool
}

func (c *policyCompiler) compile(schema *arrow.Schema) (err error) {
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
	return c.bind(schema)
}

func (c *policyCompiler) masksOf(rule catalog.Rule) (map[string]formula, error) {
	masks := map[string]formula{}
	for _, given := range rule.Masks {
		at := indexOfName(c.fields, given.Column)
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
func (c *policyCompiler) combineMasks(column string, admits []formula, masks []map[string]formula) {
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
func (c *policyCompiler) formula(text string) (f formula, err error) {
	q := c.query
	t, err := q.reparse("SELECT (\n" + text + "\n)")
	if err != nil {
		return f, err
	}
	root := t.root()
	if len(root.list("select_list")) != 1 || root.child("from_table").kind() != "EMPTY" || root["where_clause"] != nil || len(root.list("modifiers")) > 0 {
		return f, fmt.Errorf("%q is not one expression", text)
	}
	c.timeless = c.timeless && !q.calls(root, engine.PerQuery)
	root.walk(func(n node) {
		name := calledName(n)
		switch {
		case err != nil:
		case n.class() == "SUBQUERY", n.class() == "WINDOW", n.class() == "STAR", isParameter(n), n.function() == "unnest",
			n.class() == "FUNCTION" && name != claimFunction && q.service.engine.IsAggregate(name):
			err = fmt.Errorf("%q must depend on one row alone: no subquery, aggregate, window or unnest", text)
		case n.function() == claimFunction:
			var constant string
			constant, err = claimSQL(n, c.restriction.Claims)
			t.replaceExpression(n, constant)
		case name == "current_user" || name == "session_user":
			t.replaceExpression(n, textValue(c.restriction.User).SQL())
		default:
			for _, part := range n.texts("column_names") {
				if at := indexOfName(c.fields, part); at >= 0 {
					f.columns = append(f.columns, c.fields[at].Name)
				}
			}
		}
	})
	if err == nil {
		f.sql, err = q.print(t)
	}
	f.sql = "(" + strings.TrimPrefix(f.sql, "SELECT ") + ")"
	return f, cmp.Or(err, checkAllowed(root))
}

// bind checks the policy against the table's columns, and lifts its filter as
// that of any query is.
func (c *policyCompiler) bind(schema *arrow.Schema) (err error) {
	q, name := c.query, []string{"policy_", "main", guardedName}
	q.newShadow(catalog.Entry{Table: &arrivals{schema: schema}}, "", name)
	q.scope = engine.Scope{
		Catalog: name[0], Schema: name[1], TimeZone: policyZone,
		Shadows: []engine.Shadow{{Catalog: name[0], Schema: name[1], Table: name[2], Columns: c.fields}},
	}
	q.request = Request{Settings: Settings{TimeZone: policyZone}}
	from, items := " FROM "+guardedName+" WHERE "+cmp.Or(c.filter.sql, "true"), []string{"1"}
	for _, column := range slices.Sorted(maps.Keys(c.masks)) {
		items = append(items, c.masks[column].sql)
	}
	if q.tree, err = q.reparse("SELECT *" + from); err != nil {
		return err
	}
	return q.withBinder(func(binder *engine.Binder) error {
		if _, err := binder.Describe("SELECT " + strings.Join(items, ", ") + from); err != nil || c.filter.sql == "" {
			return err
		}
		plan, err := q.plan(binder)
		switch {
		case err != nil:
		case len(plan.scans) == 0:
			c.admitsNone = true
		case len(plan.scans) == 1:
			c.pushed, c.isWhole = plan.scans[0].work.Filters, plan.oneStage && plan.scans[0].work.Limit == nil
		}
		return err
	})
}
