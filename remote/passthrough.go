package remote

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Flight SQL has no read-only mode, so the upstream's own parser must do: it is given a
// user's text only as a subquery. A text could close that itself, and go on outside. One
// that parses within one pair of parentheses cannot close two, so it is run within two.

func subquery(sql string) string { return "(\n" + sql + "\n) AS q" }

// Statement implements [pushdown.Passthrough].
func (s *source) Statement(ctx context.Context, sql string) (pushdown.Table, error) {
	all, err := s.listing(ctx, keepFor)
	if err != nil {
		return nil, err
	}
	// Only its own parser knows which semicolons are in quotes, and another server may run a script.
	if !all.dialect.isGateway && strings.Contains(sql, ";") {
		return nil, s.errorf(pushdown.InvalidArgument, "remote_query takes one statement, and for this server no semicolon anywhere in it")
	}
	t := &table{
		source: s, from: subquery(sql), altered: map[string]bool{}, recast: map[string]recast{},
		dialect: dialect{isGateway: all.dialect.isGateway, plansLate: true}, // so that it runs once, when it is read
	}
	t.name = pushdown.TableName{Schema: defaultSchema, Table: pushdown.StatementName}
	given, err := t.statementSchema(ctx)
	if err != nil {
		return nil, err
	}
	names, fields := make([]string, given.NumFields()), given.Fields()
	for i, field := range fields {
		names[i] = field.Name
	}
	for i, name := range pushdown.DistinctNames(names) {
		field := t.addColumn(name, fields[i], nil)
		if how, ok := t.recast[name]; ok { // a type that a sample would settle stays the text that it is sent as
			how.inferred = false
			t.recast[name] = how
		}
		fields[i] = field
	}
	t.schema, t.from = arrow.NewSchema(fields, nil), subquery("SELECT * FROM "+t.from)
	return statement{t.Scan().(scan), t}, nil
}

func (t *table) statementSchema(ctx context.Context) (*arrow.Schema, error) {
	ctx = t.dialect.withSettings(ctx, "")
	for _, ask := range []func(context.Context) (*arrow.Schema, error){t.querySchema, t.preparedSchema} {
		schema, err := ask(ctx)
		if err != nil && (pushdown.CodeOf(err) != pushdown.Unimplemented || t.dialect.isGateway) {
			return nil, err
		} else if err == nil && schema != nil && schema.NumFields() > 0 {
			return schema, nil
		}
	}
	return nil, t.source.errorf(pushdown.Unimplemented, "the upstream does not tell a statement's columns without running it, so it cannot take remote_query")
}

// statement is a table and its only scan, which takes no work.
type statement struct {
	wholeScan
	table *table
}

// wholeScan hides what else a scan can do.
type wholeScan interface {
	pushdown.Scan
	pushdown.Describer
}

func (s statement) Name() pushdown.TableName { return s.table.name }
func (s statement) Scan() pushdown.Scan      { return s }

func (statement) Estimate(context.Context, pushdown.PlanOptions) (pushdown.Estimate, error) {
	return pushdown.Estimate{Rows: pushdown.StatementRows}, nil
}
