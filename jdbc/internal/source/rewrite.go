package source

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// A rewrite is an overwrite or replace whose query reads the table itself. This file
// guards against its two dangers: a deadlock with its own query, and a value that
// changes by being read and stored again.

const watchPeriod = time.Second

var errGaveWay = pushdown.Errorf(pushdown.Aborted, "the write gave way to a statement that needs the table to itself, such as ALTER TABLE; run it again")

// watchLock ends a rewrite's transaction if its own query may be stuck behind its lock.
// unwatch says whether it did.
func watchLock(ctx context.Context, tx *transaction, intent dialect.Intent) (unwatch func() error) {
	stop, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			select {
			case <-stop:
				ended <- nil
				return
			case <-time.After(watchPeriod):
				err = tx.step(ctx, intent, giveWay)
			}
		}
		_ = tx.Close() // which never fails
		ended <- err
	}()
	return func() error {
		close(stop)
		return <-ended
	}
}

func giveWay(tx dialect.Write) error {
	if obstructs, err := tx.Obstructs(); err != nil || !obstructs {
		return err
	}
	return errGaveWay
}

// lossCheck looks for values of the written table that the gateway reads as others,
// such as a zero date, which is read as NULL.
type lossCheck struct {
	ctx       context.Context
	table     *table
	allocator memory.Allocator
	// deciding names the columns by whose values rows stay or go.
	deciding []string
}

// loss takes every value of a column that is parsed from text for lost, as its spelling is.
func (t *table) loss(column *dialect.Column) dialect.Loss {
	if column.Text != nil {
		return dialect.Loss{Value: column.Select + " IS NOT NULL"}
	}
	return t.source.dialect.Loss(column)
}

// checkRead refuses a rewrite that reads a value inexactly, as it would store
// the result in place of the original, or leave its row out by mistake.
func (c *lossCheck) checkRead(s *scan) error {
	lossy, err := c.lossIn(s)
	if err != nil || lossy == nil {
		return err
	}
	return c.table.blame(pushdown.Errorf(pushdown.FailedPrecondition,
		"column %q holds a value that would not be stored as it is after being read as %s; "+changeInDatabase,
		lossy.Field.Name, pushdown.TypeName(lossy.Field)))
}

func (c *lossCheck) lossIn(s *scan) (*dialect.Column, error) {
	read, where := s.reads(), s.query.Where()
	if s.sampled { // the probe would draw other rows
		where = ""
	}
	if s.table.is(c.table) {
		// The rows that the scan leaves out matter only if they are deleted.
		for _, column := range s.used {
			c.deciding = append(c.deciding, column.Field.Name)
		}
		return c.findLoss(s.table, where, read)
	}
	// A view may be slow and show other tables' values, so it is asked only if this table has one to lose.
	lossy, err := c.findLoss(c.table, "", c.table.columns)
	if err != nil || lossy == nil {
		return nil, err
	}
	if found, err := c.anyLoss(s.table, where, read...); found || err != nil {
		return lossy, err
	}
	if found, err := c.anyLoss(s.table, "", s.used...); found || err != nil {
		return lossy, err
	}
	return nil, nil
}

// checkDeleted refuses to delete a row whose fate hangs on a value that is read
// as another.
func (c *lossCheck) checkDeleted(tx dialect.Write, conditions []string) error {
	for _, column := range c.table.columns {
		lost := c.table.loss(column).Value
		if lost == "" || !slices.Contains(c.deciding, column.Field.Name) {
			continue
		}
		if count, err := countRows(tx, c.table, conditions, lost); err != nil {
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
func (c *lossCheck) findLoss(t *table, where string, columns []*dialect.Column) (*dialect.Column, error) {
	// One pass clears all columns. Only a refusal needs to know which it was.
	if found, err := c.anyLoss(t, where, columns...); !found || err != nil {
		return nil, err
	}
	for _, column := range columns[1:] {
		if found, err := c.anyLoss(t, where, column); found || err != nil {
			return column, err
		}
	}
	return columns[0], nil
}

func (c *lossCheck) anyLoss(t *table, where string, columns ...*dialect.Column) (found bool, err error) {
	var tests []string
	for _, column := range columns {
		loss := t.loss(column)
		tests = append(tests, loss.Value, loss.Spelling)
	}
	if tests = slices.DeleteFunc(tests, func(test string) bool { return test == "" }); len(tests) == 0 {
		return false, nil
	}
	return t.hasRow(c.ctx, c.allocator, where, anyOf(tests))
}

// anyOf nests by halves, as SQLite limits the depth of an expression.
func anyOf(tests []string) string {
	if half := len(tests) / 2; half > 1 {
		tests = []string{anyOf(tests[:half]), anyOf(tests[half:])}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}
