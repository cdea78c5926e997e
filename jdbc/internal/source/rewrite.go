package source

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// A rewrite is an overwrite or replace whose query may read the table itself. It
// takes its lock before the query takes a snapshot, so the rows that it deletes
// are the rows that were read, and other writers come wholly before or after it.

var _ pushdown.Rewriter = (*pending)(nil)

const watchPeriod = time.Second

var errGaveWay = pushdown.Errorf(pushdown.Aborted, "the write gave way to a statement that needs the table to itself, such as ALTER TABLE; run it again")

func (p *pending) BeforeRead(scans []pushdown.Scan) error {
	if p.intent.Verb&(overwrites|dialect.Replace) == 0 {
		return nil
	}
	for _, planned := range scans {
		s, ok := planned.(*scan)
		if !ok || !p.maySee(s.table) {
			continue
		}
		if !p.intent.Rewrites {
			p.intent.Rewrites, p.intent.Reads = true, tablesOf(scans)
			if err := p.begin(); err != nil {
				return p.blame(p.end(err))
			}
			p.watch()
		}
		if p.isTarget(s.table) && !sameColumns(s.table.remote.Columns, p.locked) {
			return p.blame(dialect.ErrChanged)
		}
		if err := p.checkLoss(s); err != nil {
			return err
		}
	}
	return nil
}

func tablesOf(scans []pushdown.Scan) (names []pushdown.TableName) {
	for _, planned := range scans {
		if s, ok := planned.(*scan); ok {
			names = append(names, s.table.Name())
		}
	}
	return names
}

func (p *pending) isTarget(t *table) bool { return t.source == p.source && t.Name() == p.intent.Name }

// maySee reports whether a table may show rows of the one written. Another source
// may be the same database under another URL. In doubt, it may.
func (p *pending) maySee(t *table) bool {
	d := p.source.dialect
	if reflect.TypeOf(t.source.dialect) != reflect.TypeOf(d) || !t.remote.IsView && !d.Overlaps(t.remote, p.table.remote) {
		return false
	}
	if t.source == p.source && !t.remote.IsView {
		return true
	}
	read, isKnown := t.footprint(p.ctx)
	if !isKnown || t.remote.IsView && !read.Derived { // a foreign table may lead anywhere
		return true
	}
	written, isKnown := p.table.footprint(p.ctx)
	return !isKnown || read.Reaches(written)
}

func (t *table) footprint(ctx context.Context) (_ pushdown.Footprint, isKnown bool) {
	all, err := t.source.Locate(ctx, t.Name())
	at := slices.IndexFunc(all, func(placed pushdown.Placed) bool { return placed.Name == t.Name() })
	if err != nil || at < 0 {
		return pushdown.Footprint{}, false
	}
	footprint, err := all[at].Footprint(ctx, true)
	return footprint, err == nil
}

// watch gives up the lock if the write's own query may be stuck behind it.
func (p *pending) watch() {
	stop, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		err := p.awaitObstruction(stop)
		if err != nil {
			err = p.end(err)
		}
		ended <- err
	}()
	p.unwatch = func() error {
		close(stop)
		return <-ended
	}
}

func (p *pending) awaitObstruction(stop <-chan struct{}) (err error) {
	defer pushdown.Recover(&err)
	for {
		select {
		case <-stop:
			return nil
		case <-time.After(watchPeriod):
		}
		if obstructs, err := p.tx.Obstructs(); err != nil {
			return err
		} else if obstructs {
			return errGaveWay
		}
	}
}

// stopWatching takes the transaction back, or says why it has ended.
func (p *pending) stopWatching() error {
	unwatch := p.unwatch
	if p.unwatch = nil; unwatch == nil {
		return nil
	}
	return unwatch()
}

// checkLoss refuses a rewrite that reads a value inexactly, as it would store
// the result in place of the original, or leave its row out by mistake.
func (p *pending) checkLoss(s *scan) error {
	lossy, err := p.lossIn(s)
	if err != nil || lossy == nil {
		return err
	}
	return p.blame(pushdown.Errorf(pushdown.FailedPrecondition,
		"column %q holds a value that would not be stored as it is after being read as %s; "+changeInDatabase,
		lossy.Field.Name, pushdown.TypeName(lossy.Field)))
}

func (p *pending) lossIn(s *scan) (*dialect.Column, error) {
	read, where := s.columns, s.where
	if s.grouping != nil {
		read = s.used
	}
	if s.sampled { // the probe would draw other rows
		where = clause{}
	}
	if p.isTarget(s.table) {
		// The rows that the scan leaves out matter only if they are deleted.
		for _, column := range s.used {
			p.deciding = append(p.deciding, p.table.column(pushdown.Path{column.Field.Name}))
		}
		return p.findLoss(s.table, where, read)
	}
	// A view may be slow and show other tables' values, so it is asked only if this table has one to lose.
	lossy, err := p.findLoss(p.table, clause{}, p.table.columns)
	if err != nil || lossy == nil {
		return nil, err
	}
	if found, err := p.anyLoss(s.table, where, read...); found || err != nil {
		return lossy, err
	}
	if found, err := p.anyLoss(s.table, clause{}, s.used...); found || err != nil {
		return lossy, err
	}
	return nil, nil
}

// checkDeleted refuses to delete a row whose fate hangs on a value that is read
// as another.
func (p *pending) checkDeleted(conditions []string) error {
	for _, column := range p.table.columns {
		lost := p.source.dialect.Loss(column).Value
		if lost == "" || !slices.Contains(p.deciding, column) {
			continue
		}
		if count, err := p.countRows(conditions, lost); err != nil {
			return err
		} else if count > 0 {
			return pushdown.Errorf(pushdown.FailedPrecondition,
				"column %q holds a value that looks like another when it is read as %s, so its row could be deleted by mistake; "+changeInDatabase,
				column.Field.Name, pushdown.TypeName(column.Field))
		}
	}
	return nil
}

// findLoss returns a column with a value that would not survive a round trip.
func (p *pending) findLoss(t *table, where clause, columns []*dialect.Column) (*dialect.Column, error) {
	// One pass clears all columns. Only a refusal needs to know which it was.
	if found, err := p.anyLoss(t, where, columns...); !found || err != nil {
		return nil, err
	}
	for _, column := range columns[1:] {
		if found, err := p.anyLoss(t, where, column); found || err != nil {
			return column, err
		}
	}
	return columns[0], nil
}

func (p *pending) anyLoss(t *table, where clause, columns ...*dialect.Column) (found bool, err error) {
	var tests []string
	for _, column := range columns {
		loss := t.source.dialect.Loss(column)
		tests = append(tests, loss.Value, loss.Spelling)
	}
	if tests = slices.DeleteFunc(tests, func(test string) bool { return test == "" }); len(tests) == 0 {
		return false, nil
	}
	probe := t.scan().WithColumns(nil).(*scan)
	probe.where, probe.limit = where.and(anyOf(tests)), &pushdown.Limit{Rows: 1}
	err = t.run(p.ctx, probe.statement(dialect.Part{}, pushdown.ReadOptions{Allocator: p.spill.allocator}), func(batch arrow.RecordBatch) error {
		defer batch.Release()
		found = found || batch.NumRows() > 0
		return nil
	})
	return found, err
}

// anyOf nests by halves, as SQLite limits the depth of an expression.
func anyOf(tests []string) string {
	if half := len(tests) / 2; half > 1 {
		tests = []string{anyOf(tests[:half]), anyOf(tests[half:])}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}
