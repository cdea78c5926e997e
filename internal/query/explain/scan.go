package explain

import (
	"cmp"
	"fmt"
	"strings"

	"flightgate/internal/query/planner"
	"flightgate/pushdown"
)

// offered says what the scan took and what it left.
func offered(s planner.ShownScan) (details []pushdown.Detail) {
	add := func(name, text string) {
		if text != "" {
			details = append(details, pushdown.Detail{Name: name, Text: text})
		}
	}
	for _, step := range s.Steps {
		add("pushed work", step)
	}
	if sample := s.Work.Sample; sample != nil {
		add("sample", fmt.Sprintf("%g%% (%s)", sample.Percent, map[bool]string{true: "system", false: "bernoulli"}[sample.System]))
	}
	add("pushed filters", predicatesText(s.Work.Filters, s.Taken.Filters, pushdown.Declined, pushdown.Expr.String))
	add("remaining filters", predicatesText(s.Work.Filters, s.Taken.Filters, pushdown.Exact, pushdown.Expr.String))
	if s.Screen != nil {
		var first []string
		for _, column := range s.Screen.Columns {
			first = append(first, s.Work.Columns[column].String())
		}
		add("screen", "the remaining filters test "+strings.Join(first, ", ")+" before other columns are read")
	}
	add("join keys", strings.Join(s.KeysFrom, ", "))
	if s.Work.Aggregate != nil {
		add("aggregate", s.Work.Aggregate.String()+map[bool]string{true: " (complete)", false: " (partial)"}[s.Taken.Aggregate == pushdown.Exact])
	}
	add("pushed having", predicatesText(s.Work.Having, s.Taken.Having, pushdown.Declined, s.Show))
	if s.Taken.Limit != pushdown.Declined {
		add("limit", strings.TrimPrefix(planner.LimitText(*s.Work.Limit, s.Show), "LIMIT "))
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
