package source

import (
	"cmp"
	"context"
	"math"

	"flightgate/pushdown"
)

// unknownRows makes a table without statistics, such as a view, count as large.
const unknownRows = 1_000_000

func (t *table) rows() int64 {
	if t.composed != nil && t.composed.rows.Load() > 0 {
		return t.composed.rows.Load()
	}
	return cmp.Or(max(t.remote.Rows, 0), unknownRows)
}

// selectivity guesses the share of rows that pass a filter.
func (t *table) selectivity(e pushdown.Expr) float64 {
	switch e.Op {
	case pushdown.And:
		share := 1.0
		for _, arg := range e.Args {
			share *= t.selectivity(arg)
		}
		return share
	case pushdown.Or:
		share := 0.0
		for _, arg := range e.Args {
			share += t.selectivity(arg)
		}
		return min(share, 1)
	case pushdown.Equal, pushdown.In, pushdown.NotDistinct:
		each := 0.1
		if key := t.bare(e.Args[0]); key != nil && key.Unique {
			each = 1 / float64(t.rows())
		} else if key != nil && key.Distinct > 0 {
			each = 1 / float64(key.Distinct)
		} else if key != nil && key.Indexed {
			each = 0.01
		}
		return min(each*float64(len(e.Args)-1), 1)
	case pushdown.NotEqual, pushdown.NotIn, pushdown.IsNotNull, pushdown.Distinct:
		return 0.9
	case pushdown.IsNull, pushdown.Prefix:
		return 0.1
	}
	return 1.0 / 3
}

func (s *scan) filteredRows() int64 { return int64(math.Ceil(float64(s.table.rows()) * s.share)) }

func (s *scan) Estimate(context.Context, pushdown.PlanOptions) (pushdown.Estimate, error) {
	return s.estimate(), nil
}

func (s *scan) estimate() pushdown.Estimate {
	rows := s.filteredRows()
	if s.aggregate != nil {
		if rows = rows/10 + 1; len(s.aggregate.Keys) == 0 {
			rows = 1
		}
	}
	if limit := s.query.Limit(); limit != nil {
		rows = min(rows, limit.Rows)
	}
	valueBytes := int64(8)
	if remote := s.table.remote; remote.Rows > 0 && len(remote.Columns) > 0 {
		valueBytes = max(valueBytes, remote.Bytes/remote.Rows/int64(len(remote.Columns)))
	}
	return pushdown.Estimate{Rows: rows, Bytes: rows * valueBytes * int64(s.schema.NumFields()), TableRows: s.table.rows()}
}
