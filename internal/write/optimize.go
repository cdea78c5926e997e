package write

import (
	"context"

	"flightgate/internal/engine"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// optimize returns how many rows it stored anew.
func (t *Transaction) optimize(ctx context.Context, request bind.Request, optimize statement.Optimize) (rows int64, err error) {
	next := step{verb: "OPTIMIZE", effect: pushdown.Compacts}
	if next.target, err = t.target(request, optimize.Name); err != nil {
		return 0, err
	}
	next.work = func(s *query.Service, source pushdown.Transaction) error {
		compactor, ok := source.(pushdown.Compactor)
		if !ok {
			return next.unsupported()
		}
		ctx, options, leave := s.Runner().Budget(ctx)
		defer leave()
		l, err := newLoader(ctx, s, forWriting(request), Statement{Table: optimize.Name, Mode: pushdown.Append})
		if err != nil {
			return err
		}
		defer l.close()
		l.options = options
		err = l.compact(compactor, optimize)
		rows = l.rows
		return engine.WithoutSQL(err)
	}
	err = t.run(ctx, next)
	return rows, err
}

func (l *loader) compact(compactor pushdown.Compactor, optimize statement.Optimize) error {
	entry, err := l.readsWhole("optimize")
	if err != nil {
		return err
	}
	request, from := l.request, " FROM "+bind.TargetName+" AS "+pushdown.QuoteName(entry.Name.Table)
	request.Target, request.Settings.NoPushdown = &entry, false
	options := pushdown.CompactionOptions{ReadOptions: l.options, Evaluate: l.evaluator(), Sorts: optimize.OrderBy != ""}
	if optimize.Where != "" {
		request.SQL = "SELECT true" + from + " WHERE " + enclosed(optimize.Where)
		p, err := l.prepare(request)
		if err != nil || len(p.Scans) == 0 {
			return err
		} else if _, options.Where, err = onTarget(p); err != nil {
			return l.invalid("the WHERE of OPTIMIZE can test only partition columns, with no subquery")
		}
	}
	if request.SQL = "SELECT *" + from; options.Sorts {
		request.SQL += " ORDER BY " + optimize.OrderBy
	}
	if _, err := l.service.Describe(l.ctx, request); err != nil { // which is so even with nothing to merge
		return err
	}
	compaction, err := compactor.BeginCompaction(l.ctx, entry.Name, options)
	if err != nil {
		return err
	}
	if l.writer = compaction; compaction.Rows() == nil {
		return nil
	}
	entry.Table, entry.Unguarded, l.schema = compaction.Rows(), compaction.Rows(), compaction.Rows().Schema()
	for i := range l.schema.NumFields() {
		l.sources = append(l.sources, i)
	}
	if err = l.load(request); err == nil {
		err = compaction.Commit()
	}
	if err != nil {
		return halfDone{err}
	}
	return nil
}
