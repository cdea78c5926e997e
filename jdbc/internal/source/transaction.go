package source

import (
	"context"
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// takeTurn waits to be one of a bounded number of writes.
func (s *source) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case s.writing <- struct{}{}:
		return func() { <-s.writing }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// begin opens the write's transaction and locks its table.
func (p *pending) begin() error {
	done, err := p.source.takeTurn(p.ctx)
	if err != nil {
		return err
	}
	tx, err := p.source.dialect.Begin(p.ctx, p.intent)
	if err != nil {
		done()
		return err
	}
	if p.tx, p.endTurn = tx, done; p.stream != "" {
		err = tx.Record(p.stream, p.batch)
	}
	if err != nil || p.intent.Verb == dialect.Create {
		return err
	}
	return p.lock()
}

// lock decides whether the write may go ahead, from the table as it now is and
// will stay.
func (p *pending) lock() (err error) {
	if p.locked, err = p.tx.Lock(); err != nil {
		return err
	}
	if p.intent.Verb == dialect.Append {
		return p.checkWritten()
	}
	if (p.intent.Verb&overwrites != 0 || p.intent.Rewrites) && !sameColumns(p.table.remote.Columns, p.locked) {
		return dialect.ErrChanged
	}
	ties, err := p.tx.Ties()
	if err != nil {
		return err
	}
	return checkTies(p.intent.Verb, slices.DeleteFunc(ties, func(tie dialect.Tie) bool {
		// A loader that may not read is free to leave columns to their defaults, and new rows are what a trigger is for.
		return tie.Kind == dialect.Unreadable && (!p.intent.Rewrites || p.change.Schema.HasField(tie.Name)) ||
			tie.Kind == dialect.InsertTrigger && !p.intent.Rewrites
	}))
}

func sameColumn(a, b dialect.Column) bool {
	return a.Field.Name == b.Field.Name && a.RemoteType == b.RemoteType && pushdown.TypeName(a.Field) == pushdown.TypeName(b.Field)
}

func sameColumns(a, b []dialect.Column) bool { return slices.EqualFunc(a, b, sameColumn) }

// checkWritten looks at the written columns alone, as an append harms no other.
func (p *pending) checkWritten() error {
	for _, field := range p.change.Schema.Fields() {
		before := *p.change.Column(field.Name)
		if !slices.ContainsFunc(p.locked, func(now dialect.Column) bool { return sameColumn(before, now) }) {
			return dialect.ErrChanged
		}
	}
	return nil
}

func (p *pending) Commit() error {
	err := p.stopWatching()
	if err == nil && p.tx == nil {
		err = p.begin()
	}
	if err == nil {
		err = p.apply()
	}
	if err == nil {
		err = p.tx.Commit()
	}
	return p.blame(p.end(err))
}

func (p *pending) apply() error {
	everyRow := []string{"1 = 1"}
	if p.intent.Verb&(dialect.Overwrite|dialect.Replace) != 0 {
		if err := p.checkDeleted(everyRow); err != nil {
			return err
		}
	}
	switch p.intent.Verb {
	case dialect.Create, dialect.Replace:
		p.change.Types = p.keptTypes()
		return p.tx.Create(p.change, p.lock)
	case dialect.Drop:
		return p.tx.Drop()
	case dialect.OverwritePart:
		return p.overwritePartitions()
	case dialect.Overwrite:
		if err := p.tx.Delete(everyRow); err != nil {
			return err
		}
	}
	return p.tx.Insert(p.change)
}

// end closes the transaction, if one is open, and has it word the write's error.
func (p *pending) end(err error) error {
	tx := p.tx
	if p.tx = nil; tx == nil {
		return err
	}
	defer p.endTurn()
	defer p.source.forgetAll()
	return tx.End(err)
}

func (p *pending) blame(err error) error {
	switch code := pushdown.CodeOf(err); {
	case err == nil:
		return nil
	case p.replaces && (code == pushdown.AlreadyExists && p.table == nil || code == pushdown.NotFound && p.table != nil):
		err = pushdown.Errorf(pushdown.Aborted, "%w; if another connection created or dropped it meanwhile, run the write again", err)
	}
	return blame(p.intent.Name, err)
}
