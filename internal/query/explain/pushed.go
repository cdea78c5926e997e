package explain

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/query/planner"
	"flightgate/pushdown"
)

// pushed is a tree that a source runs, in the user's names. The tree's own are made up.
type pushed struct {
	labels map[string]string // by column
	// steps are its joins, filters and the like, each after its inputs.
	steps []string
}

func pushedOf(scan planner.ShownScan) pushed {
	p, tables := pushed{labels: map[string]string{}}, scan.Composed.Tables
	aliases := strings.Split(scan.Alias, "+")
	for _, r := range scan.Composed.Tree {
		show := p.show
		if r.Step == pushdown.Read {
			alias := tables[r.Table].Name[2]
			if len(aliases) == len(tables) && aliases[r.Table] != "" {
				alias = aliases[r.Table]
			}
			show = func(e pushdown.Expr) string { return qualifiedExpr(alias, e) }
		}
		p.add(r, show)
	}
	return p
}

func (p pushed) label(path pushdown.Path) string {
	return strings.Join(append([]string{p.labels[path[0]]}, path[1:]...), ".")
}

func (p pushed) show(e pushdown.Expr) string {
	e, _ = e.Rewritten(func(e pushdown.Expr) (pushdown.Expr, bool) {
		if e.Func != pushdown.Mean {
			return e, false
		}
		e.Func, e.Args = "/", e.Args[:2]
		return e, true
	})
	return planner.Spelt(e, p.label)
}

func (p *pushed) add(r pushdown.Relation, show func(pushdown.Expr) string) {
	conditions := r.Conditions
	if r.Test != nil {
		conditions = append(slices.Clip(conditions), *r.Test)
	}
	condition := predicatesText(conditions, make([]pushdown.Fit, len(conditions)), pushdown.Exact, show)
	var keys, calls []string
	labels := map[string]string{}
	for _, output := range r.Outputs {
		text := show(output.Expr)
		if keys = append(keys, text); output.Expr.Op != pushdown.Column && !strings.HasSuffix(text, ")") {
			text = "(" + text + ")"
		}
		labels[output.Name] = text
	}
	for _, total := range r.Totals {
		labels[total.Name] = p.measure(total.Measure)
		calls = append(calls, labels[total.Name])
	}
	for _, call := range r.Windows {
		labels[call.Name] = p.window(call)
		calls = append(calls, labels[call.Name])
	}
	switch step := strings.ToUpper(string(r.Step)); {
	case r.Step == pushdown.Group:
		p.steps = append(p.steps, aggregateOver(nil, strings.Join(calls, ", "), strings.Join(keys, ", ")).text)
	case r.Step == pushdown.Window:
		p.steps = append(p.steps, "WINDOW "+strings.Join(calls, ", "))
	case r.Step == pushdown.Top:
		p.steps = append(p.steps, planner.LimitText(*r.Limit, show))
	case r.Step == pushdown.Union:
		p.steps = append(p.steps, "UNION ALL")
	case len(r.Inputs) > 1:
		p.steps = append(p.steps, strings.TrimSuffix(step+" ON "+condition, " ON "))
	case condition != "":
		p.steps = append(p.steps, "WHERE "+condition)
	}
	if r.Marker != "" {
		labels[r.Marker] = "matched(" + condition + ")"
	}
	for name, text := range labels {
		if p.labels[name] == "" { // a union's columns go by its first input's
			p.labels[name] = shortened(text)
		}
	}
}

func (p pushed) measure(m pushdown.Measure) string {
	if m.Arg != nil {
		m.Arg = new(pushdown.ColumnExpr(m.Arg.Type, p.show(*m.Arg)))
	} else if m.Func != pushdown.Count {
		return string(m.Func) + "()"
	}
	return m.String()
}

func (p pushed) window(call pushdown.WindowCall) string {
	text, clause := p.measure(call.Measure), ""
	if call.N > 1 {
		text = strings.Replace(fmt.Sprintf("%s, %d)", strings.TrimSuffix(text, ")"), call.N), "(, ", "(", 1)
	}
	if len(call.Partition) > 0 {
		clause = "PARTITION BY " + strings.Join(mapped(call.Partition, p.show), ", ") + " "
	}
	clause += strings.TrimSuffix(planner.LimitText(pushdown.Limit{Order: call.Order}, p.show), "LIMIT 0")
	if call.Frame != nil {
		clause += "…"
	}
	return text + " OVER (" + strings.TrimSpace(clause) + ")"
}

// shownOf returns a plan whose pushed trees have their columns' labels for names. Their work
// is then only for showing.
func shownOf(plan *planner.Plan) planner.Shown {
	shown := plan.Shown()
	for i := range shown.Scans {
		scan := &shown.Scans[i]
		if scan.Composed == nil {
			continue
		}
		p := pushedOf(*scan)
		scan.Scan, scan.KeysFrom, scan.Steps = new(*scan.Scan), nil, p.steps
		scan.Work = p.work(scan.Work)
		for _, key := range scan.Keys {
			scan.KeysFrom = append(scan.KeysFrom, p.show(key.Target)+strings.TrimPrefix(key.Label, key.Target.String()))
		}
	}
	return shown
}

func (p pushed) work(w pushdown.Work) pushdown.Work {
	named := func(e pushdown.Expr) pushdown.Expr { return planner.Renamed(e, p.label) }
	w.Filters, w.Columns = mapped(w.Filters, named), mapped(w.Columns, func(path pushdown.Path) pushdown.Path { return pushdown.Path{p.label(path)} })
	if a := w.Aggregate; a != nil {
		w.Aggregate = &pushdown.Aggregate{Keys: mapped(a.Keys, named), Measures: mapped(a.Measures, func(m pushdown.Measure) pushdown.Measure {
			if m.Arg != nil {
				m.Arg = new(named(*m.Arg))
			}
			return m
		})}
	} else if w.Limit != nil {
		w.Limit = new(*w.Limit)
		w.Limit.Order = mapped(w.Limit.Order, func(key pushdown.SortKey) pushdown.SortKey {
			key.Expr = named(key.Expr)
			return key
		})
	}
	return w
}

func mapped[T, U any](all []T, change func(T) U) (changed []U) {
	for _, each := range all {
		changed = append(changed, change(each))
	}
	return changed
}
