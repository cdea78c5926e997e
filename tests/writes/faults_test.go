package writes

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"flightgate/fileformat"
	"flightgate/pushdown"
)

const (
	childFlag = "-child"
	firstRows = "1:a 2:b"
)

// scenario is a change, with the lake's state before and after it.
type scenario struct {
	before, after string
	foreign       bool // another tool made the table
	streams       bool // it writes batch 0
	compacts      bool // its states end with the count of files
	// setUp makes the lake, if it is more than one write to events.
	setUp func(*fileformat.Source) error
	run   func(*fileformat.Source) error
}

func putting(write pushdown.Write, rows string) func(*fileformat.Source) error {
	return func(source *fileformat.Source) error { return put(source, write, rows) }
}

func dropping(source *fileformat.Source) error {
	return source.DropTable(context.Background(), events, true)
}

var scenarios = map[string]scenario{
	"create":    {before: absent, after: "3:b 4:c", run: putting(change(pushdown.Create), "3:b 4:c")},
	"append":    {before: firstRows, after: "1:a 2:b 3:b 4:c", run: putting(change(pushdown.Append), "3:b 4:c")},
	"overwrite": {before: firstRows, after: "3:b 4:c", run: putting(change(pushdown.Overwrite), "3:b 4:c"), foreign: true},
	"batch":     {before: firstRows, after: "1:a 2:b 3:b 4:c", run: putting(batch(0), "3:b 4:c"), streams: true},
	"drop":      {before: firstRows, after: absent, run: dropping},
	"edit":      {before: "1:a 2:a 3:b", after: "2:a", run: committing(alone, deleting("events", 1, 3))},
	"alter":     {before: firstRows, after: firstRows + " +note", run: committing(alone, addingColumn("events", "note")), foreign: true},
	"rename":    {before: firstRows, after: "absent; history " + firstRows, run: committing(alone, renaming("events", "history")), foreign: true},
	"compact": {
		before: "1:a 2:a /2", after: "1:a 2:a /1", run: compacting, compacts: true,
		setUp: together(creating("events", "1:a"), appending("events", "2:a")),
	},
	// The leader is created in one, and dropped in the other.
	"archive": {before: "1:a 2:a", after: "2:a; archive 1:a", run: together(creating("archive", "1:a"), deleting("events", 1))},
	"restore": {
		before: "2:a; archive 1:a", after: "1:a 2:a", run: together(appending("events", "1:a"), removing("archive", false)),
		setUp: together(creating("events", "2:a"), creating("archive", "1:a")),
	},
}

func (s scenario) state(source pushdown.Source) (string, error) {
	rows, err := state(source)
	if err != nil || !s.compacts {
		return rows, err
	}
	table, err := source.Table(context.Background(), events)
	if err != nil {
		return "", err
	}
	files, err := filesOf(table)
	return fmt.Sprintf("%s /%d", rows, files), err
}

func (s scenario) stateOf(t *testing.T, source pushdown.Source) string {
	t.Helper()
	rows, err := s.state(source)
	must(t, err)
	return rows
}

// fill makes the lake through the gateway.
func (s scenario) fill(t *testing.T, source *fileformat.Source) {
	if s.setUp != nil {
		must(t, s.setUp(source))
	} else if s.before != absent {
		must(t, put(source, change(pushdown.Create), s.before))
	}
}

func (s scenario) newLake(t *testing.T) string {
	root := t.TempDir()
	if s.foreign {
		foreign(t, root, "events/p=a/0.parquet", 1)
		foreign(t, root, "events/p=b/0.parquet", 2)
	} else {
		s.fill(t, writable(t, root))
	}
	return root
}

// restart checks a lake before and after recovery, and returns its rows.
func (s scenario) restart(t *testing.T, root string) string {
	t.Helper()
	forking.RLock()
	defer forking.RUnlock()
	rows := s.stateOf(t, readOnly(t, root))
	if rows != s.before && rows != s.after {
		t.Fatalf("the table is %q, neither %q nor %q: %q", rows, s.before, s.after, filesIn(t, root))
	}
	recovered := writable(t, root)
	equal(t, s.stateOf(t, recovered), rows)
	tidy(t, root, rows)
	names, err := recovered.Tables(t.Context())
	must(t, err)
	equal(t, len(names) == 0, rows == absent)
	equal(t, lastBatch(t, recovered) == "0 of 2 rows", s.streams && rows == s.after)
	return rows
}

func eachScenario(t *testing.T, test func(t *testing.T, name string, s scenario)) {
	t.Parallel()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, name, s) })
	}
}

// child runs a scenario and kills itself at a step, or appends that many rows.
func child(root, name, number string) {
	left, _ := strconv.Atoi(number)
	store, s := &stepped{}, scenarios[name]
	source, err := fileformat.Open(root, store.options())
	if s.run == nil {
		for i := 0; err == nil && i < left; i++ {
			err = put(source, change(pushdown.Append), fmt.Sprintf("%d:%s", i, name))
		}
	} else if err == nil {
		store.before = func(string, string) error {
			if left--; left < 0 {
				log.Fatal(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			}
			return nil
		}
		err = s.run(source)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// forking keeps recoveries apart from the start of a child. Until that has replaced
// itself it shares this process's file locks, and a dead writer would look alive.
var forking sync.RWMutex

func spawn(t *testing.T, root, name string, number int) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], childFlag, root, name, strconv.Itoa(number))
	command.Stderr = os.Stderr
	forking.Lock()
	defer forking.Unlock()
	must(t, command.Start())
	return command
}

func TestKilledAtEveryStep(t *testing.T) {
	eachScenario(t, func(t *testing.T, name string, s scenario) {
		outcomes := map[string]int{}
		for step := 0; ; step++ {
			root := s.newLake(t)
			watching := readOnly(t, root)
			equal(t, s.stateOf(t, watching), s.before)
			err := spawn(t, root, name, step).Wait()
			if err != nil {
				equal(t, err.Error(), "signal: killed")
			}
			seen := s.stateOf(t, watching)
			equal(t, s.restart(t, root), seen)
			if err == nil {
				equal(t, seen, s.after)
				break
			}
			if outcomes[seen]++; seen == s.before {
				must(t, s.run(writable(t, root)))
				equal(t, s.stateOf(t, watching), s.after)
			}
		}
		t.Log(outcomes)
		equal(t, len(outcomes), 2)
	})
}

// A disk may fail one write, or stay full for all that need room.
func TestFullDiskAtEveryStep(t *testing.T) {
	full := pushdown.Errorf(pushdown.ResourceExhausted, "%w", syscall.ENOSPC)
	eachScenario(t, func(t *testing.T, name string, s scenario) {
		for _, lasting := range []bool{false, true} {
			for step, left := 0, -1; left < 0; step++ {
				root, store := s.newLake(t), &stepped{}
				source := open(t, root, store.options())
				left = step
				store.before = func(kind, _ string) error {
					if left--; left == -1 || left < 0 && lasting && kind != "remove" && kind != "rmdir" && kind != "sync" {
						return full
					}
					return nil
				}
				err := s.run(source)
				seen := s.stateOf(t, source)
				switch {
				case err == nil:
					equal(t, seen, s.after)
				case !errors.Is(err, syscall.ENOSPC):
					t.Fatalf("step %d: the cause is lost: %v", step, err)
				case !strings.Contains(err.Error(), "may or may not last"):
					equal(t, seen, s.before)
				}
				if store.before = nil; seen == s.before && step%2 == 0 { // it needs no restart
					if err = s.run(source); name == "rename" && pushdown.CodeOf(err) == pushdown.Aborted {
						err = s.run(source) // its recovery unlinked the files, which looks like a change to them
					}
					must(t, err)
					seen = s.after
				}
				equal(t, s.restart(t, root), seen)
			}
		}
	})
}

func TestCancelledAtEveryStep(t *testing.T) {
	s := scenarios["append"]
	for step, left := 0, -1; left < 0; step++ {
		root, store := s.newLake(t), &stepped{}
		source := open(t, root, store.options())
		ctx, cancel := context.WithCancel(t.Context())
		left = step
		store.before = func(string, string) error {
			if left--; left < 0 {
				cancel()
			}
			return nil
		}
		want := s.after
		if err := finish(begin(ctx, source, change(pushdown.Append), "3:b 4:c")); err != nil {
			fails(t, err, pushdown.Canceled, "")
			want = s.before
		}
		cancel()
		equal(t, rowsOf(t, source), want)
		tidy(t, root, want)
	}
}

func TestEntryPublishedButItsAnswerLost(t *testing.T) {
	eachScenario(t, func(t *testing.T, _ string, s scenario) {
		root, store := s.newLake(t), &stepped{after: func(kind, _ string) error {
			if kind == "publish" { // as when a retry meets the first try
				return pushdown.Errorf(pushdown.AlreadyExists, "it exists")
			}
			return nil
		}}
		must(t, s.run(open(t, root, store.options())))
		equal(t, s.restart(t, root), s.after)
	})
}
