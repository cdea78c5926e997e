package sqlite

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"flightgate/jdbc/internal/dialect"
)

// The work for one row, against that of handing it to the gateway.
const (
	scannedRow = 0.4
	soughtRow  = 1.5
	sortedRow  = 1.5
)

// Costs counts the rows of the loops in the first statement's plan, since SQLite gives no
// numbers. The others read its tables, and tell their sizes.
func (c *conn) Costs(ctx context.Context, statements []dialect.Weighed) ([]dialect.Cost, error) {
	costs, p := make([]dialect.Cost, len(statements)), planned{sizes: map[string]size{}, perKey: map[string][]string{}}
	err := c.transaction(ctx, func() (err error) {
		statistics, _ := c.texts("SELECT idx, stat FROM sqlite_stat1") // which many files lack
		for _, row := range statistics {
			p.perKey[row[0]] = strings.Fields(row[1])
		}
		p.steps, err = c.texts("EXPLAIN QUERY PLAN " + statements[0].SQL)
		return err
	})
	for i, read := range statements[1:] {
		name, all := read.Table.Name.Table, float64(max(read.Table.Rows, read.Guess))
		p.sizes[name] = size{all, max(p.sizes[name].kept, float64(read.Guess)), read.Table}
		p.largest = max(p.largest, all)
		costs[1+i] = dialect.Cost{Work: all * scannedRow, Rows: float64(read.Guess)}
	}
	costs[0] = p.query("0")
	return costs, err
}

type size struct {
	all, kept float64
	table     *dialect.Table // nil for a subquery
}

// planned is the result of EXPLAIN QUERY PLAN: a row of id, parent, a spare and text for each step.
type planned struct {
	steps [][]string
	// sizes are by the name of a table or a subquery, and perKey has each index's statistics.
	sizes   map[string]size
	perKey  map[string][]string
	largest float64
}

func (p planned) query(parent string) dialect.Cost {
	cost, united := dialect.Cost{Rows: 1, IgnoresGroups: true}, 0.0
	for _, step := range p.steps {
		if step[1] != parent {
			continue
		}
		verb, rest, _ := strings.Cut(step[3], " ")
		switch inner := p.query(step[0]); verb {
		case "SCAN", "SEARCH":
			p.loop(&cost, verb, rest)
		case "MATERIALIZE", "CO-ROUTINE":
			cost.Work, p.sizes[rest] = cost.Work+inner.Work, size{all: inner.Rows, kept: inner.Rows}
		case "CORRELATED":
			cost.Work += cost.Rows * inner.Work
		case "USE": // a temporary B-tree, to sort or group
			cost.Work += cost.Rows * sortedRow
		case "COMPOUND", "LEFT-MOST", "UNION":
			united += inner.Rows
			cost.Work, cost.Rows = cost.Work+inner.Work, united
		default:
			cost.Work += inner.Work
		}
	}
	return cost
}

func (p planned) loop(cost *dialect.Cost, verb, text string) {
	name, how, _ := strings.Cut(strings.NewReplacer(" LEFT-JOIN", "", " EXISTS", "").Replace(text), " USING ")
	of, known := p.sizes[name]
	if !known && name != "CONSTANT ROW" { // a view's table, or a common table under an alias
		of = size{all: p.largest, kept: p.largest}
	}
	met := max(1, of.all)
	if verb == "SEARCH" {
		met, cost.Work = p.found(of, how), cost.Work+cost.Rows*soughtRow
	}
	if strings.HasPrefix(how, "AUTOMATIC") { // which is built once
		cost.Work += of.all * sortedRow / max(1, cost.Rows)
	}
	cost.Work += cost.Rows * met * scannedRow
	if !strings.Contains(text, " EXISTS") {
		cost.Rows = max(1, cost.Rows*met*max(1, of.kept)/max(1, of.all))
	}
}

// found guesses the rows that one search of an index finds.
func (p planned) found(of size, how string) float64 {
	index, key, _ := strings.Cut(how, " (")
	equalities := strings.Count(key, "=?") - strings.Count(key, "<=?") - strings.Count(key, ">=?")
	isUnique := func(column dialect.Column) bool { return column.Unique && strings.HasPrefix(key, column.Name+"=") }
	switch statistics := p.perKey[index[strings.LastIndex(index, " ")+1:]]; {
	case equalities == 0:
		return max(1, of.all/4)
	case strings.HasPrefix(key, "rowid="), of.table != nil && slices.ContainsFunc(of.table.Columns, isUnique):
		return 1
	case equalities < len(statistics):
		rows, _ := strconv.ParseFloat(statistics[equalities], 64)
		return max(1, rows)
	}
	return max(1, math.Cbrt(of.all)/float64(equalities))
}
