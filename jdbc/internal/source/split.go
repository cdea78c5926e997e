package source

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"runtime"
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

// parts returns none unless several can be read at one instant.
func (s *scan) parts(ctx context.Context, options pushdown.PlanOptions) (parts []dialect.Part, err error) {
	if s.isSingle() {
		return nil, nil
	}
	switch d := s.table.source.dialect.(type) {
	case dialect.Splitter:
		return s.exportedParts(ctx, d, options)
	case dialect.Aligner:
		// Connections are aligned on one table, so a query's other scans rule it out.
		if d.CanAlign(s.table.remote) && (options.Snapshot == nil || !options.Snapshot.Shared) {
			parts, err = s.rangeParts(ctx, nil)
		}
	}
	for i := range parts {
		parts[i].Group, parts[i].Of = "", len(parts)
	}
	return parts, err
}

func (s *scan) rangeParts(ctx context.Context, within *snapshot) ([]dialect.Part, error) {
	if s.table.ranges == nil || s.lookup.isUnique() {
		return nil, nil
	}
	return s.table.ranges.parts(ctx, within, s.estimate())
}

// exportedParts cuts the scan under the query's lease, taking one if need be.
func (s *scan) exportedParts(ctx context.Context, splitter dialect.Splitter, options pushdown.PlanOptions) (parts []dialect.Part, err error) {
	source, query := s.table.source, options.Snapshot
	if !options.DryRun && (query == nil || query.Expires.IsZero()) {
		return nil, nil
	}
	plan := dialect.Plan{
		Table: s.table.remote, SQL: s.sql(dialect.Part{}), Where: s.where.String(),
		Sampled: s.sampled, Lookup: s.lookup.isUnique(), Rows: s.filteredRows(), Borrow: source.pool.borrow,
	}
	// A query that holds one of the pool's connections must not wait for another.
	var within *snapshot
	if query != nil && query.Shared {
		if h := source.snapshotOf(query); h.begun.Load() && !h.left.Load() && h.ctx.Err() == nil {
			within, plan.Borrow = h, h.borrow
		}
	}
	if plan.Ranges, err = s.rangeParts(ctx, within); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			source.forget(s.table.Name())
			err = s.table.blame(err)
		}
	}()
	if isWorth, err := splitter.IsWorthSplitting(ctx, plan); err != nil || !isWorth {
		return nil, err
	}
	if options.DryRun {
		return splitter.Split(ctx, plan, "")
	}
	name := query.Name
	if name == "" {
		if name, err = source.snapshotOf(query).export(ctx); err != nil && ctx.Err() == nil {
			source.options.Log.Warn().Err(err).Msg("cannot export a snapshot, so the table is read by one statement")
		}
		if name == "" {
			return nil, context.Cause(ctx)
		}
	}
	plan.Borrow = source.pool.borrow
	if parts, err = splitter.Split(ctx, plan, name); len(parts) > 0 {
		query.Name = name
	}
	return parts, err
}

func (s *scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	parts, err := decodeParts([]pushdown.Split{split})
	if err != nil {
		return nil, err
	}
	part := parts[0]
	statement, query := s.statement(part, options), options.Snapshot
	if query == nil {
		return s.table.read(ctx, nil, statement, part.Small, options.SpillDir, func() {}), nil
	}
	end, isOnly, err := query.BeginRead()
	if err != nil {
		return nil, err
	}
	var within *snapshot
	switch {
	case query.Name != "":
		statement.Snapshot = query.Name
	case !isOnly:
		within = s.table.source.snapshotOf(query)
		// A connection for each thread that reads, and one that MySQL takes a lock on.
		within.begin(s.table.remote, min(part.Of, runtime.GOMAXPROCS(0)+1)+1)
	}
	return s.table.read(ctx, within, statement, part.Small, options.SpillDir, end), nil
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
