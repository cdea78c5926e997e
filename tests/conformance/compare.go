package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Row holds nil, float64, a []any for each nested value, and a string for any
// other value.
type Row = []any

// Result is a query's answer, in a form that both Arrow and DuckDB reduce to.
type Result struct {
	Names []string
	Types []string // as DuckDB spells them
	Rows  []Row
}

// sumTolerance is the relative error allowed in floats whose last bits depend
// on the order of addition.
const sumTolerance = 1e-10

// expectation is the set of right answers to a query.
type expectation struct {
	Result
	tolerance float64
	// ties has, for each position, the rows that may stand there. Positions
	// that tie share a pool, which may hold more rows than a LIMIT lets out.
	ties []tie
}

type tie struct {
	positions int
	pool      []Row
}

func anyOrder(rows []Row) []tie { return []tie{{len(rows), rows}} }

func fixedOrder(rows []Row) []tie {
	ties := make([]tie, len(rows))
	for i := range rows {
		ties[i] = tie{1, rows[i : i+1]}
	}
	return ties
}

// match returns nil if got is a right answer, or else the first difference.
func (e expectation) match(got Result) error {
	switch {
	case !slices.Equal(got.Names, e.Names):
		return fmt.Errorf("names are %q, want %q", got.Names, e.Names)
	case !slices.Equal(got.Types, e.Types):
		return fmt.Errorf("types are %q, want %q", got.Types, e.Types)
	case len(got.Rows) != len(e.Rows):
		return fmt.Errorf("%d rows %s, want %d %s", len(got.Rows), preview(got.Rows), len(e.Rows), preview(e.Rows))
	}
	position := 0
	for _, tie := range e.ties {
		rows := got.Rows[position : position+tie.positions]
		if stray := firstStray(rows, tie.pool, e.tolerance); stray >= 0 {
			return fmt.Errorf("row %d is %s, want one of %s",
				position+stray, preview(rows[stray:stray+1]), preview(tie.pool))
		}
		position += tie.positions
	}
	return nil
}

// firstStray returns the index of the first row that pool cannot supply, or -1.
// Each row of the pool serves once.
func firstStray(rows, pool []Row, tolerance float64) int {
	unused := map[string][]Row{}
	for _, row := range pool {
		key := keyOf(row, tolerance)
		unused[key] = append(unused[key], row)
	}
	for i, row := range rows {
		key := keyOf(row, tolerance)
		alike := unused[key]
		at := slices.IndexFunc(alike, func(other Row) bool { return equal(row, other, tolerance) })
		if at < 0 {
			return i
		}
		alike[at] = alike[0]
		unused[key] = alike[1:]
	}
	return -1
}

// keyOf is the same for rows that are equal. It tells NULL from empty and zero
// values, or widen would end a tie too early.
func keyOf(row Row, tolerance float64) string {
	var key strings.Builder
	for _, value := range row {
		switch value := value.(type) {
		case string:
			key.WriteByte('\'')
			key.WriteString(value)
		case []any:
			key.WriteString("[" + keyOf(value, tolerance) + "]")
		case float64:
			if key.WriteByte('#'); tolerance == 0 && value != 0 {
				fmt.Fprint(&key, value)
			}
		}
		key.WriteByte('|')
	}
	return key.String()
}

// equal treats NaN as equal to itself and the two zeros as equal, as DuckDB
// does: either may stand for its group.
func equal(a, b any, tolerance float64) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, func(x, y any) bool { return equal(x, y, tolerance) })
	case float64:
		b, ok := b.(float64)
		return ok && (a == b || math.IsNaN(a) && math.IsNaN(b) ||
			math.Abs(a-b) <= tolerance*math.Min(math.Abs(a), math.Abs(b)) && !math.IsInf(a-b, 0))
	}
	return a == b
}

func preview(rows []Row) string {
	return fmt.Sprintf("%.300s", fmt.Sprintf("%+v", rows[:min(len(rows), 5)]))
}
