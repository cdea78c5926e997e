package conformance_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"flightgate/pushdown"
	"flightgate/tests/conformance"
)

const mostKeys = 20

// keyedSource is a Parquet source that asks for join keys, as a database does,
// and records the filters of each scan that is read. It claims that a table
// named big… has a million rows, and any other ten.
type keyedSource struct {
	pushdown.Source
	repeatable bool

	mu   sync.Mutex
	read []string
}

func (s *keyedSource) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	table, err := s.Source.Table(ctx, name)
	return keyedTable{table, s}, err
}

// during returns the big tables that a query read, each with its filters.
func (s *keyedSource) during(t *testing.T, g *conformance.Gateway, query string) string {
	t.Helper()
	s.take()
	g.Rows(t, query, nil)
	return strings.Join(s.take(), "; ")
}

func (s *keyedSource) take() (read []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read, s.read = s.read, nil
	slices.Sort(read)
	return slices.Compact(read)
}

type keyedTable struct {
	pushdown.Table
	source *keyedSource
}

func (t keyedTable) Scan() pushdown.Scan { return keyedScan{Scan: t.Table.Scan(), table: t} }

type keyedScan struct {
	pushdown.Scan
	table   keyedTable
	filters []string
}

func (s keyedScan) isBig() bool { return strings.HasPrefix(s.table.Name().Table, "big") }

func (keyedScan) WantsKeys(pushdown.Expr) int { return mostKeys }

func (s keyedScan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	var fits []pushdown.Fit
	s.Scan, fits = s.Scan.(pushdown.Filterer).WithFilters(filters)
	for i, filter := range filters {
		if fits[i] != pushdown.Declined {
			s.filters = append(slices.Clip(s.filters), filter.String())
		}
	}
	return s, fits
}

func (s keyedScan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	s.Scan = s.Scan.(pushdown.Projector).WithColumns(columns)
	return s
}

func (s keyedScan) Estimate(context.Context, pushdown.PlanOptions) (pushdown.Estimate, error) {
	if s.isBig() {
		return pushdown.Estimate{Rows: 1_000_000}, nil
	}
	return pushdown.Estimate{Rows: 10}, nil
}

func (s keyedScan) Describe([]pushdown.Split) pushdown.Description {
	return pushdown.Description{Repeatable: s.table.source.repeatable}
}

func (s keyedScan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	if source := s.table.source; s.isBig() {
		source.mu.Lock()
		source.read = append(source.read, strings.Join(append([]string{s.table.Name().Table}, s.filters...), ", "))
		source.mu.Unlock()
	}
	return s.Scan.Open(ctx, split, options)
}
