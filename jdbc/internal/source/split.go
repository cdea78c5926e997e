package source

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/parallel"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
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
	if s.isSingle() || s.table.source.within != nil {
		return nil, nil
	} else if s.table.composed != nil {
		return s.composedParts(ctx, options)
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

func (s *scan) rangeParts(ctx context.Context, within *pool.Snapshot) ([]dialect.Part, error) {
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
		Table: s.table.remote, SQL: s.sql(dialect.Part{}), Where: s.query.Where(),
		Sampled: s.sampled, Lookup: s.lookup.isUnique(), Rows: s.filteredRows(), Borrow: source.pool.Borrow,
	}
	// A query that holds one of the pool's connections must not wait for another.
	var within *pool.Snapshot
	if query != nil && query.Shared && source.pool.Snapshot(query).IsPooled() {
		within = source.pool.Snapshot(query)
		plan.Borrow = within.Borrow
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
		if name, err = source.pool.Snapshot(query).Export(ctx); err != nil && ctx.Err() == nil {
			source.options.Log.Warn().Err(err).Msg("cannot export a snapshot, so the table is read by one statement")
		}
		if name == "" {
			return nil, context.Cause(ctx)
		}
	}
	plan.Borrow = source.pool.Borrow
	if parts, err = splitter.Split(ctx, plan, name); len(parts) > 0 {
		query.Name = name
	}
	return parts, err
}

func (s *scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	part, err := decodePart(split)
	if err != nil {
		return nil, err
	}
	options.Allocator = cmp.Or(options.Allocator, memory.DefaultAllocator)
	statement, read, end := s.statement(part, options), pool.Read{Small: part.Small, Options: options}, func() {}
	if tx := s.table.source.within; tx != nil {
		tx.isUsed.Store(true)
	} else if query := options.Snapshot; query != nil {
		var isOnly bool
		if end, isOnly, err = query.BeginRead(); err != nil {
			return nil, err
		}
		if statement.Snapshot = query.Name; query.Name == "" && !isOnly {
			read.Within = s.table.source.pool.Snapshot(query)
			// A connection for each thread that reads, and one that MySQL takes a lock on.
			read.Within.Begin(s.table.remote, min(part.Of, parallel.Cores+1)+1)
		}
	}
	statement.Explain = s.explain
	read.Run = func(ctx context.Context, emit func(arrow.RecordBatch) error) error {
		defer end() // though its rows may still be held
		return s.table.run(ctx, read.Within, statement, s.converting(options.Allocator, emit))
	}
	return s.table.source.pool.Read(ctx, read), nil
}

func decodePart(split pushdown.Split) (part dialect.Part, _ error) {
	if err := json.Unmarshal(split.Data, &part); err != nil {
		return part, pushdown.Errorf(pushdown.FailedPrecondition, "the ticket was made for another kind of source; run the query again")
	}
	return part, nil
}

func (s *scan) Describe(splits []pushdown.Split) pushdown.Description {
	parts := make([]dialect.Part, max(1, len(splits)))
	for i, split := range splits {
		parts[i], _ = decodePart(split) // Open reports a damaged split
	}
	details := []pushdown.Detail{{Name: "remote SQL", Text: s.sql(parts[0])}}
	if len(parts) > 1 {
		details = append(details, pushdown.Detail{Name: "remote statements", Text: fmt.Sprintf("%d, of which the first is shown", len(parts))})
	}
	return pushdown.Description{Details: details, Repeatable: !slices.ContainsFunc(parts, func(p dialect.Part) bool { return !p.Repeatable })}
}
