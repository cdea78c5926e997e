package source

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (s *scan) Splits(ctx context.Context, options pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		parts, err := s.parts(ctx, options)
		if err != nil {
			yield(pushdown.Split{}, err)
			return
		}
		if len(parts) == 0 {
			whole := s.estimate()
			parts = []dialect.Part{{Rows: whole.Rows, Bytes: whole.Bytes}}
		}
		for _, part := range parts {
			data, err := json.Marshal(part)
			if !yield(pushdown.Split{Group: part.Group, Rows: part.Rows, Bytes: part.Bytes, Data: data}, err) {
				return
			}
		}
	}
}

func (s *scan) parts(ctx context.Context, options pushdown.PlanOptions) (parts []dialect.Part, err error) {
	if s.table.ranges != nil && !s.isSingle() && !s.lookup.isUnique() {
		parts, err = s.table.ranges.parts(ctx, s.estimate())
	}
	splitter, ok := s.table.source.dialect.(dialect.Splitter)
	if !ok || err != nil {
		return parts, err
	}
	parts, err = splitter.Split(ctx, dialect.Plan{
		Table: s.table.remote, SQL: s.sql(dialect.Part{}), Where: s.where.String(),
		Single: s.isSingle(), Sampled: s.sampled, Lookup: s.lookup.isUnique(), Rows: s.filteredRows(),
		Ranges: parts, Borrow: s.table.source.pool.borrow,
	}, options)
	if err != nil {
		s.table.source.forget(s.table.Name())
		return nil, s.table.blame(err)
	}
	if s.isSingle() && len(parts) > 1 {
		return nil, pushdown.Errorf(pushdown.Internal, "a statement that aggregates or limits was cut into %d parts", len(parts))
	}
	return parts, nil
}

func (s *scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	parts, err := decodeParts([]pushdown.Split{split})
	if err != nil {
		return nil, err
	}
	return s.table.read(ctx, s.statement(parts[0], options), parts[0].Small, options.SpillDir), nil
}

func decodeParts(splits []pushdown.Split) ([]dialect.Part, error) {
	parts := make([]dialect.Part, len(splits))
	for i, split := range splits {
		if err := json.Unmarshal(split.Data, &parts[i]); err != nil {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the ticket was made for another kind of source; run the query again")
		}
	}
	return parts, nil
}

func (s *scan) Finished(splits []pushdown.Split) {
	splitter, ok := s.table.source.dialect.(dialect.Splitter)
	if !ok {
		return
	}
	parts, _ := decodeParts(splits) // Open reports a damaged split
	if parts = slices.DeleteFunc(parts, func(p dialect.Part) bool { return p.Data == nil }); len(parts) > 0 {
		splitter.Finished(parts)
	}
}

func (s *scan) Describe(splits []pushdown.Split) pushdown.Description {
	parts, _ := decodeParts(splits) // Open reports a damaged split
	if len(parts) == 0 {
		parts = []dialect.Part{{}}
	}
	details := []pushdown.Detail{{Name: "remote SQL", Text: s.sql(parts[0])}}
	if len(parts) > 1 {
		details = append(details, pushdown.Detail{Name: "remote statements", Text: fmt.Sprintf("%d, of which the first is shown", len(parts))})
	}
	return pushdown.Description{Details: details, Repeatable: !slices.ContainsFunc(parts, func(p dialect.Part) bool { return !p.Repeatable })}
}
