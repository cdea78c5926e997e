package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var (
	_ pushdown.Composer = (*table)(nil)
	_ pushdown.Weigher  = (*scan)(nil)
)

// composition is what a table that is a tree is made of.
type composition struct {
	tree   pushdown.Tree
	tables []sqlgen.Table
	sql    string
	// reads has, for each read in the tree, the scan that the gateway would make in its place.
	reads []*scan
	// divided, if set, is the largest read by whose parts the result can be split. It is the tree's relation dividedAt.
	divided   *scan
	dividedAt int
	// rows is the database's estimate of the result, once it has been asked.
	rows atomic.Int64
	// isFragile says that the estimate holds only for the statement as it was weighed.
	isFragile atomic.Bool
}

func (t *table) Compose(tree pushdown.Tree, tables []pushdown.Table) (pushdown.Table, string) {
	members, described, names := make([]*table, len(tables)), make([]sqlgen.Table, len(tables)), make([]string, len(tables))
	for i, each := range tables {
		member, ok := each.(*table)
		if !ok || member.source != t.source || member.composed != nil {
			return nil, "its tables are of different sources"
		}
		members[i], described[i], names[i] = member, member.sql(), member.Name().Table
	}
	composed, whyNot := sqlgen.Compose(t.source.dialect, tree, described, "")
	if whyNot != "" {
		return nil, whyNot
	}
	result := &table{source: t.source, composed: &composition{tree: tree, tables: described, sql: composed.SQL}, remote: &dialect.Table{
		Name: pushdown.TableName{Schema: t.Name().Schema, Table: strings.Join(names, "+")},
		From: derived(composed), IsView: true,
	}}
	divisible := tree.Divisible()
	for at, r := range tree {
		if r.Step != pushdown.Read {
			continue
		}
		read, whyNot := members[r.Table].readFor(r)
		if whyNot != "" {
			return nil, whyNot
		}
		result.composed.reads = append(result.composed.reads, read)
		if c := result.composed; slices.Contains(divisible, at) && (c.divided == nil || read.table.rows() > c.divided.table.rows()) {
			c.divided, c.dividedAt = read, at
		}
		result.remote.Rows = max(result.remote.Rows, read.filteredRows())
	}
	for _, given := range composed.Columns {
		column := dialect.Column{Field: given.Term.Type.Field(given.Name)}
		if origin := given.Origin; origin != nil { // which is decoded as its table's is
			column = *members[origin.Table].byName[origin.Column]
		}
		column.Field.Name, column.Field.Nullable, column.Name = given.Name, true, given.Select
		column.Select, column.Term = given.Select, given.Term
		column.NotNull, column.Indexed, column.Unique, column.Inferred = false, false, false, false
		result.columns = append(result.columns, &column)
	}
	result.index()
	return result, ""
}

func derived(composed sqlgen.Composed) string { return "(" + composed.SQL + ") AS composed" }

// from returns the tree over one part of a table. Its columns keep their names.
func (c *composition) from(d sqlgen.Joiner, part dialect.Part) string {
	if part.From == "" && part.Where == "" {
		return ""
	}
	tree := slices.Clone(c.tree)
	divided := c.tables[tree[part.Read].Table]
	if divided.From = cmp.Or(part.From, divided.From); part.Where != "" {
		divided.Where = "(" + part.Where + ")"
	}
	tree[part.Read].Table = len(c.tables)
	composed, _ := sqlgen.Compose(d, tree, append(slices.Clip(c.tables), divided), "") // which took it whole
	return derived(composed)
}

// composedParts splits a large result by the parts of one table, on an exported snapshot. Each part reads
// the other tables again, so they must be small, and give the same rows each time.
func (s *scan) composedParts(ctx context.Context, options pushdown.PlanOptions) ([]dialect.Part, error) {
	c := s.table.composed
	splitter, ok := s.table.source.dialect.(dialect.Splitter)
	if !ok || c.divided == nil || s.estimate().Rows < splitRows/2 || s.mayVary() || s.addsFloats() {
		return nil, nil
	}
	var others int64
	for _, read := range c.reads {
		if !splitter.IsStable(read.table.remote) {
			return nil, nil
		} else if read != c.divided {
			others += read.table.rows()
		}
	}
	const smallerBy = 20
	if others*smallerBy > c.divided.table.rows() {
		return nil, nil
	}
	parts, err := c.divided.exportedParts(ctx, splitter, options)
	for i := range parts {
		parts[i].Read, parts[i].Small = c.dividedAt, false // as a join may multiply its rows
		parts[i].Rows = s.estimate().Rows / int64(len(parts))
	}
	return parts, err
}

// readFor returns the scan of the columns and rows that a tree reads.
func (t *table) readFor(r pushdown.Relation) (_ *scan, whyNot string) {
	all := pushdown.Expr{Args: r.Exprs()}
	for _, path := range all.Columns() {
		if column := t.byName[path[0]]; column == nil || pushdown.WhyUnreadable(column.Field) != nil {
			return nil, "a column cannot be read"
		}
	}
	filtered, _ := t.scan().WithFilters(r.Conditions)
	r.Conditions = nil
	read := filtered.(*scan).WithColumns(pushdown.Expr{Args: r.Exprs()}.Columns()).(*scan)
	read.use(all)
	return read, ""
}

// index makes what finds and spells the table's columns.
func (t *table) index() {
	fields := make([]arrow.Field, len(t.columns))
	t.byName = make(map[string]*dialect.Column, len(t.columns))
	for i, c := range t.columns {
		fields[i], t.byName[c.Field.Name] = c.Field, c
	}
	t.schema, t.whole = arrow.NewSchema(fields, nil), sqlgen.From(t.source.dialect, t.sql())
}

func (t *table) sql() sqlgen.Table {
	names, terms := make([]string, len(t.columns)), make(map[string]sqlgen.Term, len(t.columns))
	for i, c := range t.columns {
		names[i], terms[c.Field.Name] = c.Name, c.Term
	}
	return sqlgen.Table{From: t.remote.From, Column: sqlgen.ByName(terms), Names: names, IsComposed: t.composed != nil, Stored: func(name string) string {
		if column := t.byName[name]; column != nil {
			return column.Select
		}
		return ""
	}}
}

// reading returns the scans of tables that a scan comes to.
func (s *scan) reading() []*scan {
	if composed := s.table.composed; composed != nil {
		return composed.reads
	}
	return []*scan{s}
}

// scansOf returns those of a plan that read a database's tables.
func scansOf(planned []pushdown.Scan) (scans []*scan) {
	for _, each := range planned {
		if s, ok := each.(*scan); ok {
			scans = append(scans, s.reading()...)
		}
	}
	return scans
}

// Costs are in the time that it takes to send a row of a few columns.
const (
	rowCost, valueCost = 0.4, 0.15
	// A plan of the gateway's own takes an executor and a transaction of several statements.
	ownPlanCost = 10_000
	// benefitOfDoubt is how much costlier a tree may seem. Planners take an index's pages to be on disk.
	benefitOfDoubt = 2
	// A result of fewer rows is not worth keeping from the database, however few it is made of.
	fewRows = 10_000
	// weighedLife is how long the verdict on a statement stands.
	weighedLife = 30 * time.Second
)

// verdict is the outcome of weighing one statement.
type verdict struct {
	whyNot    string
	rows      int64
	isFragile bool
	at        time.Time
}

// Weigh sets the database's estimate for the tree against its estimates for the scans, each with
// the cost of sending its rows.
func (s *scan) Weigh(ctx context.Context, inPlace bool) (whyNot string) {
	source, sql := s.table.source, fmt.Sprint(inPlace, s.sql(dialect.Part{}))
	known, ok := source.weighed.Get(sql)
	if !ok || time.Since(known.at) > weighedLife {
		var err error
		if known, err = s.weigh(ctx, inPlace); err != nil {
			source.options.Log.Debug().Str("table", spell(s.table.Name())).Err(err).Msg("the database gave no estimate for a tree")
			if known = (verdict{whyNot: "the database gave no estimate for it", at: time.Now()}); ctx.Err() != nil {
				return known.whyNot
			}
		}
		source.weighed.Put(sql, known, int64(len(sql)))
	}
	s.table.composed.rows.Store(known.rows)
	s.table.composed.isFragile.Store(known.isFragile)
	return known.whyNot
}

func (s *scan) weigh(ctx context.Context, inPlace bool) (verdict, error) {
	scans := append([]*scan{s}, s.reading()...)
	statements := make([]dialect.Weighed, len(scans))
	for i, each := range scans {
		statements[i] = dialect.Weighed{SQL: each.sql(dialect.Part{}), Table: each.table.remote, Guess: each.estimate().Rows}
	}
	statements[0].Tree = s.table.composed.sql
	costs, err := borrow(ctx, s.table.source, func(conn dialect.Conn) ([]dialect.Cost, error) { return conn.Costs(ctx, statements) })
	if err != nil {
		return verdict{}, err
	}
	whole := costs[0]
	if whole.IgnoresGroups && s.table.composed.tree.Reduces() {
		whole.Rows = min(whole.Rows, float64(s.table.remote.Rows)) / 10
	}
	if limit := s.query.Limit(); limit != nil {
		whole.Rows = min(whole.Rows, float64(limit.Rows))
	}
	sent := func(s *scan, cost dialect.Cost) float64 {
		return cost.Work + cost.Rows*(rowCost+valueCost*float64(len(s.columns)))
	}
	own, rows := float64(ownPlanCost), 0.0
	for i, read := range scans[1:] {
		own, rows = own+sent(read, costs[1+i]), rows+costs[1+i].Rows
	}
	result := verdict{rows: int64(min(whole.Rows, pushdown.AllRows)) + 1, isFragile: whole.IsFragile, at: time.Now()}
	switch isJoin := slices.ContainsFunc(s.table.composed.tree, func(r pushdown.Relation) bool { return len(r.Inputs) > 1 }); {
	case inPlace && whole.Work <= benefitOfDoubt*(own+2*sent(s, dialect.Cost{Rows: whole.Rows})):
	case isJoin && whole.Rows > max(fewRows, 2*rows):
		result.whyNot = "the join multiplies rows"
	case sent(s, whole) > benefitOfDoubt*own:
		result.whyNot = "by the database's estimate, scans and DuckDB are sooner done"
	case whole.Rows > max(splitRows, rows/2):
		result.whyNot = "it gives about as many rows as it reads, and scans run in parallel"
	}
	s.table.source.options.Log.Debug().Str("table", spell(s.table.Name())).Float64("pushed", sent(s, whole)).Float64("kept", own).
		Float64("rows", whole.Rows).Msg("weighed a tree")
	return result, nil
}

// splitRows is the size of a result from which one statement is slower than a table's parts.
const splitRows = 200_000
