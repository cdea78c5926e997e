package query

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

var (
	textType      = pushdown.Type{Kind: pushdown.Varchar}
	explainSchema = arrow.NewSchema([]arrow.Field{textType.Field("plan")}, nil)
	analyzeSchema = arrow.NewSchema([]arrow.Field{textType.Field("scan"), textType.Field("metric"), bigIntType.Field("value")}, nil)
)

// LiteralRows is [Literal] for rows given value by value.
func LiteralRows(schema *arrow.Schema, rows [][]pushdown.Value) (Plan, error) {
	return literal(schema, rows, nil)
}

func literal(schema *arrow.Schema, rows [][]pushdown.Value, permits []permit) (Plan, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for _, row := range rows {
		for i, value := range row {
			value.AppendTo(builder.Field(i))
		}
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	return literalPlan(batch, permits)
}

// scanNames are the scans' tables, numbered from the second use of each.
func (p *queryPlan) scanNames() []string {
	names, uses := make([]string, len(p.scans)), map[string]int{}
	for i, scan := range p.scans {
		name := strings.Join(scan.entry.FullName(), ".")
		names[i] = name
		if uses[name]++; uses[name] > 1 {
			names[i] = fmt.Sprint(name, "#", uses[name])
		}
	}
	return names
}

// warnings has none of a table under a policy, whose scan is no [pushdown.Warner].
func (p *queryPlan) warnings() (all []string) {
	for _, scan := range p.scans {
		if warner, ok := scan.scan.(pushdown.Warner); ok {
			for _, warning := range warner.Warnings() {
				all = append(all, strings.Join(scan.entry.FullName(), ".")+": "+warning)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (p *queryPlan) explain() (Plan, error) {
	var rows [][]pushdown.Value
	line := func(text string) { rows = append(rows, []pushdown.Value{textValue(text)}) }
	if p.fallback != "" {
		line("binder: fallback to plain scans, because " + p.fallback)
	}
	repeatable := !p.varies
	readable := []string{"system.main.", "", `"system".main.`, ""}
	for i, name := range p.scanNames() {
		scan := p.scans[i]
		description := describe(scan.scan, scan.splits)
		repeatable = repeatable && description.Repeatable
		readable = append(readable, engine.FilteredScan(i), "scan("+name+")", scanCall(i), "scan("+name+")")
		line("scan " + name)
		for _, detail := range slices.Concat(scan.details(), description.Details) {
			line("  " + detail.Name + ": " + detail.Text)
		}
		if scan.entry.Restriction != nil {
			continue
		}
		line(fmt.Sprintf("  estimate: %d rows, %d bytes", scan.estimate.Rows, scan.estimate.Bytes))
		if scan.estimate.Counted {
			line(fmt.Sprintf("  table rows: %d (exact)", scan.estimate.TableRows))
		}
	}
	switch {
	case p.direct == nil:
		line("remainder: " + strings.NewReplacer(readable...).Replace(inlined(p.remainder, p.smallSides...)))
	case p.direct.Limit != nil:
		line("remainder: " + limitText(*p.direct.Limit, pushdown.Expr.String))
	default:
		line("remainder: none")
	}
	line(fmt.Sprint("endpoints: ", len(p.tasks)))
	line("repeatable: " + map[bool]string{true: "yes", false: "no"}[repeatable])
	return literal(explainSchema, rows, p.query.permits)
}

// details say what the scan took and what it left.
func (p *plannedScan) details() (details []pushdown.Detail) {
	add := func(name, text string) {
		if text != "" {
			details = append(details, pushdown.Detail{Name: name, Text: text})
		}
	}
	if sample := p.work.Sample; sample != nil {
		add("sample", fmt.Sprintf("%g%% (%s)", sample.Percent, map[bool]string{true: "system", false: "bernoulli"}[sample.System]))
	}
	add("pushed filters", conditionsText(p.work.Filters, p.taken.Filters, pushdown.Declined, pushdown.Expr.String))
	add("remaining filters", conditionsText(p.work.Filters, p.taken.Filters, pushdown.Exact, pushdown.Expr.String))
	add("join keys", strings.Join(p.keysFrom, ", "))
	if p.work.Aggregate != nil {
		add("aggregate", p.work.Aggregate.String()+map[bool]string{true: " (complete)", false: " (partial)"}[p.taken.Aggregate == pushdown.Exact])
	}
	add("pushed having", conditionsText(p.work.Having, p.taken.Having, pushdown.Declined, p.show))
	if p.taken.Limit != pushdown.Declined {
		add("limit", strings.TrimPrefix(limitText(*p.work.Limit, p.show), "LIMIT "))
	}
	var columns []string
	for _, path := range p.work.Columns {
		columns = append(columns, path.String())
	}
	if p.taken.Columns == pushdown.Declined {
		columns = nil
		for _, field := range p.scan.Schema().Fields() {
			columns = append(columns, field.Name)
		}
	}
	if p.work.Aggregate == nil {
		add("columns", cmp.Or(strings.Join(columns, ", "), "none"))
	}
	return details
}

// show prints an expression that may be over the aggregate's columns.
func (p *plannedScan) show(e pushdown.Expr) string {
	aggregate := p.work.Aggregate
	if aggregate == nil {
		return e.String()
	}
	var names []string
	for _, key := range aggregate.Keys {
		names = append(names, key.String())
	}
	for _, measure := range aggregate.Measures {
		names = append(names, measure.String())
	}
	var rename func(pushdown.Expr) pushdown.Expr
	rename = func(e pushdown.Expr) pushdown.Expr {
		if e.Op == pushdown.Column {
			e.Path = pushdown.Path{names[aggregate.Schema().FieldIndices(e.Path[0])[0]]}
		}
		e.Args = slices.Clone(e.Args)
		for i := range e.Args {
			e.Args[i] = rename(e.Args[i])
		}
		return e
	}
	return rename(e).String()
}

// conditionsText shows the conditions that have any fit but the given one.
func conditionsText(conditions []pushdown.Expr, fits []pushdown.Fit, except pushdown.Fit, show func(pushdown.Expr) string) string {
	var texts []string
	for i, condition := range conditions {
		switch {
		case fits[i] == except:
		case condition.Op == pushdown.Or:
			texts = append(texts, "("+show(condition)+")")
		default:
			texts = append(texts, show(condition))
		}
	}
	return strings.Join(texts, " AND ")
}

type discard struct{}

func (discard) Start(*arrow.Schema) error     { return nil }
func (discard) Write(arrow.RecordBatch) error { return nil }

// analyze runs the plan, dropping its rows, and returns what it counted.
func (p *queryPlan) analyze() (Plan, error) {
	whole, err := p.endpoint()
	if err != nil {
		return Plan{}, err
	}
	whole.Tasks = p.tasks
	if err := p.query.service.read(p.query.ctx, p.query.request.Principal, whole, &countingSink{Sink: discard{}, limit: math.MaxInt64}); err != nil {
		return Plan{}, engine.WithoutSQL(err)
	}
	var rows [][]pushdown.Value
	for i, name := range p.scanNames() {
		counters := p.scans[i].counters
		counters.Add(pushdown.RowsFromSource, 0)
		totals := counters.Totals()
		for _, metric := range slices.Sorted(maps.Keys(totals)) {
			rows = append(rows, []pushdown.Value{textValue(name), textValue(string(metric)), pushdown.IntValue(bigIntType, totals[metric])})
		}
	}
	return literal(analyzeSchema, rows, p.query.permits)
}
