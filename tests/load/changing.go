package load

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
)

const (
	lakeLedger     = "lake.ledger"
	postgresLedger = "pg.public.ledger"
	// staleness is ample for a listing, which is trusted for 2 s plus four times what it took.
	staleness = 30 * time.Second
)

// setUp makes through the gateway what the jobs write to and stream from.
var setUp = []string{
	"CREATE TABLE " + lakeLedger + " (entry BIGINT, n BIGINT)",
	"CREATE STREAM arriving AS SELECT file, n FROM lake.arrivals",
}

// errNothingToDo ends a job that had no result to check.
var errNothingToDo = errors.New("nothing to do")

// readArrivals accepts the growing table in any state that it has lately had.
func (w *World) readArrivals(a *attempt) error {
	least := max(1, w.filesBy(time.Now().Add(-staleness)))
	got, err := a.query("SELECT file, n FROM lake.arrivals")
	if err != nil {
		return err
	}
	files := min(max(int64(got.rows/groupRows), least), w.filesBy(time.Now()))
	return got.mustBe(numbered(0, files))
}

// streamReader is the one consumer of a stream, played by each client in turn.
type streamReader struct {
	world *World
	mu    sync.Mutex
	// read is how many files have been checked, and previous where their last batch began.
	read, previous int64
}

func (s *streamReader) readBatch(a *attempt) error {
	if !s.mu.TryLock() {
		return errNothingToDo
	}
	defer s.mu.Unlock()
	begun, err := a.cells("CALL begin_batch('arriving')")
	if err != nil {
		return err
	}
	if len(begun) == 0 {
		if s.read < s.world.filesBy(time.Now().Add(-staleness)) {
			return fmt.Errorf("the stream has stopped after %d files", s.read)
		}
		return errNothingToDo
	}
	var start, end int64
	if _, err := fmt.Sscanf(begun[0][1]+begun[0][2], `{"files":%d}{"files":%d}`, &start, &end); err != nil {
		return err
	}
	// A batch comes again if a fault stopped its commit.
	if again := start == s.previous && end == s.read; start != s.read && !again {
		return fmt.Errorf("a batch holds files %d to %d, after %d were read", start, end, s.read)
	}
	got, err := a.query("SELECT * FROM read_batch('arriving', " + begun[0][0] + ")")
	if err != nil {
		return err
	}
	if err := got.mustBe(numbered(start, end)); err != nil {
		return err
	}
	s.previous, s.read = start, end
	// A commit that outlived its client would end the next reader's batch under it.
	a.disarm()
	_, err = a.cells("CALL commit_batch('arriving', " + begun[0][0] + ")")
	return err
}

// A write is one entry of a ledger. One that was not acknowledged may still have landed.
type write struct {
	table        string
	acknowledged bool
}

// writeTo returns a job that adds an entry to a ledger and reads it back.
func (w *World) writeTo(table string) func(*attempt) error {
	return func(a *attempt) error {
		w.mu.Lock()
		entry := int64(len(w.writes))
		w.writes = append(w.writes, write{table: table})
		w.mu.Unlock()
		insert := fmt.Sprintf("INSERT INTO %s SELECT %d, id FROM lake.orders WHERE id <= %d", table, entry, groupRows)
		if _, err := a.cells(insert); err != nil {
			return err
		}
		w.mu.Lock()
		w.writes[entry].acknowledged = true
		w.mu.Unlock()
		got, err := a.query(fmt.Sprintf("SELECT * FROM %s WHERE entry = %d", table, entry))
		if err != nil {
			return err
		}
		return got.mustBe(numbered(entry, entry+1))
	}
}

// auditLedger checks that each entry is whole or absent, and present if it was acknowledged.
func (w *World) auditLedger(a *attempt, table string) error {
	rows, err := a.cells("SELECT entry, count(*), count(DISTINCT n) FROM " + table + " GROUP BY entry")
	if err != nil {
		return err
	}
	present, whole := map[string]bool{}, strconv.Itoa(groupRows)
	for _, row := range rows {
		if present[row[0]] = true; row[1] != whole || row[2] != whole {
			return fmt.Errorf("entry %s of %s has %s rows, %s of them distinct", row[0], table, row[1], row[2])
		}
	}
	for entry, written := range w.writes {
		if written.table == table && written.acknowledged && !present[strconv.Itoa(entry)] {
			return fmt.Errorf("%s has lost entry %d", table, entry)
		}
	}
	return nil
}
