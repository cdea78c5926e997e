package writes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"flightgate/fileformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

func across(id int) string { return fmt.Sprintf("%[1]d:a %[1]d:b %[1]d:c %[1]d:d", id) }

// A reader that lists afresh sees one state, between any two steps of a commit.
func TestReaderAtEveryStep(t *testing.T) {
	eachScenario(t, func(t *testing.T, _ string, s scenario) {
		root, store := s.newLake(t), &stepped{}
		source := open(t, root, store.options())
		var states []string
		store.before = func(string, string) error {
			rows, err := s.state(readOnly(t, root))
			states = append(states, rows)
			return err
		}
		must(t, s.run(source))
		equal(t, strings.Join(slices.Compact(states), " > "), s.before+" > "+s.after)
	})
}

func TestReadersRacingWriters(t *testing.T) {
	for _, mode := range []pushdown.WriteMode{pushdown.Append, pushdown.Overwrite} {
		root := t.TempDir()
		source := writable(t, root)
		must(t, put(source, change(pushdown.Create), across(100)))
		var acknowledged, answers atomic.Int64
		var readers errgroup.Group
		const last = 140
		for _, reader := range []*fileformat.Source{source, readOnly(t, root)} {
			readers.Go(func() error {
				for least := int64(0); least < last && t.Context().Err() == nil; {
					least = acknowledged.Load()
					rows, err := query(reader)
					if mode == pushdown.Overwrite && err != nil && strings.Contains(err.Error(), "run the query again") {
						continue
					}
					if answers.Add(1); err != nil || !isState(rows, mode, int(least), last) {
						return fmt.Errorf("after write %d, read %q: %w", least, rows, err)
					}
				}
				return nil
			})
		}
		for id := 101; id <= last; id++ {
			must(t, put(source, change(mode), across(id)))
			acknowledged.Store(int64(id))
		}
		must(t, readers.Wait())
		t.Log(answers.Load(), "answers")
	}
}

func isState(rows string, mode pushdown.WriteMode, least, last int) bool {
	state := ""
	for id := 100; id <= last; id++ {
		if mode == pushdown.Overwrite {
			state = ""
		}
		if state = strings.TrimSpace(state + " " + across(id)); id >= least && state == rows {
			return true
		}
	}
	return false
}

func TestAppendsFromTwoProcessesAllLand(t *testing.T) {
	const each = 25
	root := t.TempDir()
	must(t, put(writable(t, root), change(pushdown.Create), ""))
	first, second := spawn(t, root, "x", each), spawn(t, root, "y", each)
	var want []string
	for i := range each {
		writable(t, root) // whose cleanup must spare them
		want = append(want, fmt.Sprint(i, ":x"), fmt.Sprint(i, ":y"))
	}
	must(t, first.Wait())
	must(t, second.Wait())
	slices.Sort(want)
	equal(t, rowsOf(t, readOnly(t, root)), strings.Join(want, " "))
	tidy(t, root, strings.Join(want, " "))
}

func TestOverlappingWrites(t *testing.T) {
	const conflict = ""
	for name, c := range map[string]struct {
		slow pushdown.Write
		fast func(*fileformat.Source) error
		want string
	}{
		"two appends":             {change(pushdown.Append), putting(change(pushdown.Append), "3:a"), "1:a 2:b 3:a 9:a"},
		"append, after overwrite": {change(pushdown.Append), putting(change(pushdown.Overwrite), "3:a"), "3:a 9:a"},
		"different partitions":    {only("a"), putting(only("b"), "3:b"), "3:b 9:a"},
		"the same partition":      {only("a"), putting(only("a"), "3:a"), conflict},
		"overwrite, after append": {change(pushdown.Overwrite), putting(change(pushdown.Append), "3:c"), conflict},
		"a written partition":     {change(pushdown.OverwriteWritten), putting(change(pushdown.Append), "3:a"), conflict},
		"append, after replace":   {change(pushdown.Append), putting(change(pushdown.Replace), "3:a"), conflict},
		"append, after drop":      {change(pushdown.Append), dropping, conflict},
	} {
		t.Run(name, func(t *testing.T) {
			root := scenarios["append"].newLake(t)
			slow, err := begin(t.Context(), writable(t, root), c.slow, "9:a")
			must(t, err)
			must(t, c.fast(writable(t, root)))
			want := rowsOf(t, readOnly(t, root))
			if err = finish(slow, nil); c.want == conflict {
				fails(t, err, pushdown.Aborted, "run the statement again")
			} else {
				must(t, err)
				want = c.want
			}
			equal(t, rowsOf(t, writable(t, root)), want)
			tidy(t, root, want)
		})
	}
}

func TestOneOfTwoCreatesWins(t *testing.T) {
	root := t.TempDir()
	slow, err := begin(t.Context(), writable(t, root), change(pushdown.Create), "9:a")
	must(t, err)
	must(t, put(writable(t, root), change(pushdown.Create), firstRows))
	fails(t, finish(slow, nil), pushdown.Aborted, "create")
	tidy(t, root, firstRows)
}

func TestOverwriteConflictsWithWhatItsQueryMissed(t *testing.T) {
	source, write := writable(t, scenarios["append"].newLake(t)), change(pushdown.Overwrite)
	var err error
	write.Seen, err = source.Table(t.Context(), events)
	must(t, err)
	must(t, put(source, change(pushdown.Append), "3:c"))
	fails(t, put(source, write, firstRows), pushdown.Aborted, "append")
	equal(t, rowsOf(t, source), "1:a 2:b 3:c")
}

type counted struct {
	storage.Store
	probes *atomic.Int64
}

func (c counted) Probe(ctx context.Context, name string) (storage.Entry, bool, error) {
	c.probes.Add(1)
	return c.Store.Probe(ctx, name)
}

func (counted) Sync(context.Context, string) error { return nil }

func TestLongJournalCostsNoMore(t *testing.T) {
	t.Parallel()
	var probes atomic.Int64
	root, options := t.TempDir(), fileformat.Options{Writable: true}
	options.Intercept = func(store storage.Store) storage.Store { return counted{store, &probes} }
	source := open(t, root, options)
	cost := func(work func()) int64 { probes.Store(0); work(); return probes.Load() }
	overwrite := func() { must(t, put(source, change(pushdown.Overwrite), "1:a")) }
	must(t, put(source, change(pushdown.Create), "1:a"))
	// The least of a few, as the source's names are now and then listed in the background.
	usual := func() int64 { return min(cost(overwrite), cost(overwrite), cost(overwrite)) }
	early := usual()
	for range 1000 {
		overwrite()
	}
	if late := usual(); late > early {
		t.Errorf("an overwrite took %d lookups at first, and %d after 1,000 more", early, late)
	}
	options.Writable = false
	reader := open(t, root, options)
	read := func() { equal(t, rowsOf(t, reader), "1:a") }
	cold, warm := cost(read), cost(read)
	for tries := 0; warm > 2 && tries < 500; tries++ { // a folder that has only just changed is listed again
		time.Sleep(10 * time.Millisecond)
		warm = cost(read)
	}
	if cold > 60 || warm > 2 {
		t.Errorf("finding the last of 2,000 entries took %d lookups, and then %d", cold, warm)
	}
}
