package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// ScanNames are the scans' tables, numbered from the second use of each.
func (p *Plan) ScanNames() []string {
	names, uses := make([]string, len(p.Scans)), map[string]int{}
	for i, scan := range p.Scans {
		name := strings.Join(scan.entry.FullName(), ".")
		names[i] = name
		if uses[name]++; uses[name] > 1 {
			names[i] = fmt.Sprint(name, "#", uses[name])
		}
	}
	return names
}

// Warnings has none of a table under a policy, whose scan is no [pushdown.Warner].
func (p *Plan) Warnings() (all []string) {
	for _, scan := range p.Scans {
		if warner, ok := scan.Source.(pushdown.Warner); ok {
			for _, warning := range warner.Warnings() {
				all = append(all, strings.Join(scan.entry.FullName(), ".")+": "+warning)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Explain returns the lines that show a plan which has been split.
func (p *Plan) Explain() (lines []string) {
	line := func(text string) { lines = append(lines, text) }
	if p.fallback != "" {
		line("binder: fallback to plain scans, because " + p.fallback)
	}
	repeatable := !p.varies
	readable := []string{"system.main.", "", `"system".main.`, ""}
	for i, name := range p.ScanNames() {
		scan := p.Scans[i]
		description := plan.Describe(scan.Source, scan.Splits)
		repeatable = repeatable && description.Repeatable
		readable = append(readable, engine.FilteredScan(i), "scan("+name+")", engine.Scan(i), "scan("+name+")")
		line("scan " + name)
		for _, detail := range slices.Concat(scan.details(), description.Details) {
			line("  " + detail.Name + ": " + detail.Text)
		}
		if scan.entry.Restriction != nil {
			continue
		}
		line(fmt.Sprintf("  estimate: %d rows, %d bytes", scan.Estimate.Rows, scan.Estimate.Bytes))
		if scan.Estimate.Counted {
			line(fmt.Sprintf("  table rows: %d (exact)", scan.Estimate.TableRows))
		}
	}
	switch {
	case p.direct == nil:
		line("remainder: " + strings.NewReplacer(readable...).Replace(strings.Join(p.remainder, "")))
	case p.direct.Limit != nil:
		line("remainder: " + limitText(*p.direct.Limit, pushdown.Expr.String))
	default:
		line("remainder: none")
	}
	line(fmt.Sprint("endpoints: ", len(p.Tasks)))
	line("repeatable: " + map[bool]string{true: "yes", false: "no"}[repeatable])
	return lines
}

// details say what the scan took and what it left.
func (s *Scan) details() (details []pushdown.Detail) {
	add := func(name, text string) {
		if text != "" {
			details = append(details, pushdown.Detail{Name: name, Text: text})
		}
	}
	if sample := s.Work.Sample; sample != nil {
		add("sample", fmt.Sprintf("%g%% (%s)", sample.Percent, map[bool]string{true: "system", false: "bernoulli"}[sample.System]))
	}
	add("pushed filters", predicatesText(s.Work.Filters, s.Taken.Filters, pushdown.Declined, pushdown.Expr.String))
	add("remaining filters", predicatesText(s.Work.Filters, s.Taken.Filters, pushdown.Exact, pushdown.Expr.String))
	add("join keys", strings.Join(s.keysFrom, ", "))
	if s.Work.Aggregate != nil {
		add("aggregate", s.Work.Aggregate.String()+map[bool]string{true: " (complete)", false: " (partial)"}[s.Taken.Aggregate == pushdown.Exact])
	}
	add("pushed having", predicatesText(s.Work.Having, s.Taken.Having, pushdown.Declined, s.show))
	if s.Taken.Limit != pushdown.Declined {
		add("limit", strings.TrimPrefix(limitText(*s.Work.Limit, s.show), "LIMIT "))
	}
	var columns []string
	for _, path := range s.Work.Columns {
		columns = append(columns, path.String())
	}
	if s.Taken.Columns == pushdown.Declined {
		columns = nil
		for _, field := range s.Source.Schema().Fields() {
			columns = append(columns, field.Name)
		}
	}
	if s.Work.Aggregate == nil {
		add("columns", cmp.Or(strings.Join(columns, ", "), "none"))
	}
	return details
}

// show prints an expression that may be over the aggregate's columns.
func (s *Scan) show(e pushdown.Expr) string {
	aggregate := s.Work.Aggregate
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

// predicatesText shows the predicates that have any fit but the given one.
func predicatesText(predicates []pushdown.Expr, fits []pushdown.Fit, except pushdown.Fit, show func(pushdown.Expr) string) string {
	var texts []string
	for i, predicate := range predicates {
		switch {
		case fits[i] == except:
		case predicate.Op == pushdown.Or:
			texts = append(texts, "("+show(predicate)+")")
		default:
			texts = append(texts, show(predicate))
		}
	}
	return strings.Join(texts, " AND ")
}
