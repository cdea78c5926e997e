package writes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"flightgate/fileformat"
	"flightgate/pushdown"
)

func byPath(t *testing.T, source pushdown.Source, path string) string {
	t.Helper()
	table, err := source.(pushdown.Definer).Define(t.Context(), pushdown.Definition{Paths: []string{path}})
	must(t, err)
	rows, err := scan(table)
	must(t, err)
	return rows
}

// exerciseTransactions runs many statements in one, and looks from inside and outside after each.
func exerciseTransactions(t *testing.T, source, reader *fileformat.Source) {
	const before, after = "1:a 2:a 3:b; archive 9:z", "7:c +note; archive 2:a 5:b; history 8:y"
	must(t, together(creating("events", "1:a 2:a 3:b"), creating("archive", "9:z"))(source))
	for _, commits := range []bool{false, true} {
		within := started(t, source)
		for _, step := range []struct {
			run  statement
			want string
		}{
			{appending("events", "4:b 5:b"), "1:a 2:a 3:b 4:b 5:b; archive 9:z"},
			{deleting("events", 1, 4), "2:a 3:b 5:b; archive 9:z"},
			{deleting("events", 3), "2:a 5:b; archive 9:z"},
			{writing("archive", change(pushdown.Overwrite), "8:y"), "2:a 5:b; archive 8:y"},
			{renaming("archive", "history"), "2:a 5:b; history 8:y"},
			{renaming("events", "archive"), "absent; archive 2:a 5:b; history 8:y"},
			{creating("events", "6:c"), "6:c; archive 2:a 5:b; history 8:y"},
			{removing("events", true), "absent; archive 2:a 5:b; history 8:y"},
			{creating("events", "0:c"), "0:c; archive 2:a 5:b; history 8:y"},
			{writing("events", change(pushdown.Replace), "7:c"), "7:c; archive 2:a 5:b; history 8:y"},
			{addingColumn("events", "note"), after},
		} {
			must(t, step.run(t.Context(), within))
			equal(t, stateOf(t, within), step.want)
			equal(t, stateOf(t, reader), before)
		}
		equal(t, byPath(t, within, "*/*/*.parquet"), "2:a 5:b 7:c 8:y")
		equal(t, byPath(t, within, "archive/p=a"), "2")
		equal(t, byPath(t, within, "history"), "8:y")
		if commits {
			must(t, within.Commit(t.Context()))
		}
		must(t, within.Close())
	}
	equal(t, stateOf(t, source), after)
	must(t, together(removing("archive", false), removing("history", false))(source))
	equal(t, stateOf(t, reader), "7:c +note")
}

func TestTransactionSeesItsOwnWrites(t *testing.T) {
	root := t.TempDir()
	exerciseTransactions(t, writable(t, root), readOnly(t, root))
	tidy(t, root, "7:c")
}

func TestRollbackLeavesNothing(t *testing.T) {
	root := scenarios["append"].newLake(t)
	before := fmt.Sprint(filesIn(t, root))
	must(t, started(t, writable(t, root), creating("archive", "3:c"), deleting("events", 1), renaming("events", "history")).Close())
	equal(t, fmt.Sprint(filesIn(t, root)), before)
	left, err := os.ReadDir(root)
	must(t, err)
	equal(t, len(left), 1)
}

func TestConcurrentTransactions(t *testing.T) {
	const conflict = ""
	outside := func(name string) func(*fileformat.Source, string) error {
		return func(_ *fileformat.Source, root string) error { foreign(t, root, name, 7); return nil }
	}
	other := func(run func(*fileformat.Source) error) func(*fileformat.Source, string) error {
		return func(source *fileformat.Source, _ string) error { return run(source) }
	}
	for name, c := range map[string]struct {
		slow statement
		fast func(*fileformat.Source, string) error
		want string
	}{
		"edit, after append":          {deleting("events", 1), other(together(appending("events", "1:a"))), "1:a 2:a 3:b 4:b"},
		"append, after edit":          {appending("events", "5:a"), other(together(deleting("events", 1))), "2:a 3:b 4:b 5:a"},
		"edits of different files":    {deleting("events", 3), other(together(deleting("events", 4))), "1:a 2:a"},
		"edits of one file":           {deleting("events", 1), other(together(deleting("events", 2))), conflict},
		"edit, after compaction":      {deleting("events", 3), other(compacting), conflict},
		"edit beside a compaction":    {deleting("events", 1), other(compacting), "2:a 3:b 4:b"},
		"edit, after a tool's append": {deleting("events", 1), outside("events/p=a/0.parquet"), "2:a 3:b 4:b 7:a"},
		"two upserts":                 {merging("5:a"), other(together(merging("5:b"))), conflict},
		"upsert, after append":        {merging("5:a"), other(together(appending("events", "6:a"))), "1:a 2:a 3:b 4:b 5:a 6:a"},
		"append, after a new column":  {appending("events", "5:a"), other(together(addingColumn("events", "x"))), "1:a 2:a 3:b 4:b 5:a +x"},
		"a new column, after append":  {addingColumn("events", "x"), other(together(appending("events", "5:a"))), "1:a 2:a 3:b 4:b 5:a +x"},
		"two new columns":             {addingColumn("events", "x"), other(together(addingColumn("events", "y"))), conflict},
		"append, after rename":        {appending("events", "5:a"), other(together(renaming("events", "history"))), conflict},
		"rename, after append":        {renaming("events", "history"), other(together(appending("events", "5:a"))), conflict},
		"rename, after a tool":        {renaming("events", "history"), outside("events/p=c/0.parquet"), conflict},
		"rename, after create":        {renaming("events", "history"), other(together(creating("history", "5:a"))), conflict},
		"purge, after a tool":         {removing("events", true), outside("events/p=c/0.parquet"), conflict},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			source := writable(t, root)
			must(t, together(creating("events", "1:a 2:a 3:b"), appending("events", "4:b"))(source))
			slow := started(t, writable(t, root), c.slow, creating("archive", "9:z"))
			must(t, c.fast(source, root))
			want := stateOf(t, readOnly(t, root))
			if err := slow.Commit(t.Context()); c.want == conflict {
				fails(t, err, pushdown.Aborted, "run the statement again")
			} else {
				must(t, err)
				want = c.want + "; archive 9:z"
			}
			equal(t, stateOf(t, source), want)
			writable(t, root) // whose recovery erases the journal of a table that is gone
			tidy(t, root, want)
		})
	}
}

func TestEditAbortsWhenAnotherToolChangesItsFile(t *testing.T) {
	for _, run := range []statement{deleting("events", 1), renaming("events", "history")} {
		root := scenarios["overwrite"].newLake(t)
		within := started(t, writable(t, root), creating("archive", "1:a"), run)
		rewriteInPlace(t, root, true)
		fails(t, within.Commit(t.Context()), pushdown.Aborted, "p=a/0.parquet")
		tidy(t, root, "2:b 5:a")
	}
}

func TestCompactionAbortsWhenAnotherToolChangesItsFile(t *testing.T) {
	root, store := scenarios["overwrite"].newLake(t), &stepped{}
	foreign(t, root, "events/p=a/1.parquet", 3)
	source := open(t, root, store.options())
	store.before = func(kind, _ string) error {
		if kind == "move" {
			rewriteInPlace(t, root, true)
		}
		return nil
	}
	fails(t, compacting(source), pushdown.Aborted, "changed")
	tidy(t, root, "2:b 3:a 5:a")
}

func TestWhatWasReadIsWhatIsDeleted(t *testing.T) {
	for _, path := range []string{"", "events", "ev*/*/*.parquet"} {
		root := scenarios["append"].newLake(t)
		within := started(t, writable(t, root), creating("archive", ""))
		rows := firstRows
		if path == "" {
			equal(t, stateOf(t, within), rows+"; archive ")
		} else {
			equal(t, byPath(t, within, path), rows)
		}
		foreign(t, root, "events/p=a/0.parquet", 1)
		must(t, put(writable(t, root), change(pushdown.Append), "2:c"))
		must(t, appending("archive", rows)(t.Context(), within))
		must(t, deleting("events", 1, 2)(t.Context(), within))
		must(t, within.Commit(t.Context()))
		equal(t, stateOf(t, readOnly(t, root)), "1:a 2:c; archive "+rows)
	}
}

func TestTableReadLaterIsOfTheSameInstant(t *testing.T) {
	root := t.TempDir()
	source := writable(t, root)
	must(t, together(creating("events", "1:a"), creating("archive", "2:a"), creating("history", "3:a"))(source))
	first, second := started(t, source, creating("fresh", "")), started(t, source, appending("events", "4:a"))
	must(t, together(appending("events", "5:a"), appending("archive", "5:a"))(source))
	must(t, together(appending("history", "6:a"), addingColumn("history", "note"))(source))
	equal(t, stateOf(t, first), "1:a; archive 2:a; history 3:a")

	must(t, together(deleting("archive", 2))(source))
	_, err := state(second)
	fails(t, err, pushdown.Aborted, "since the transaction began")
	must(t, second.Commit(t.Context()))
}

func TestFileThatIsGoneIsAConflict(t *testing.T) {
	source := writable(t, scenarios["append"].newLake(t))
	within := started(t, source, creating("archive", ""))
	equal(t, stateOf(t, within), firstRows+"; archive ")
	must(t, together(deleting("events", 1))(source))
	_, err := state(within)
	fails(t, err, pushdown.Aborted, "run the transaction again")
	fails(t, deleting("events", 1)(t.Context(), within), pushdown.Aborted, "run the transaction again")
}

// Transactions that each move a row between two tables, from several gateways, lose none.
func TestRacingTransactions(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	must(t, together(creating("events", "0:a 1:a 2:a 3:a 4:b 5:b 6:b 7:b"), creating("archive", "8:a 9:a"))(writable(t, root)))
	var movers errgroup.Group
	for id := range int64(10) {
		source, from, to, row := writable(t, root), "events", "archive", fmt.Sprint(id, ":a")
		if id >= 8 {
			from, to = to, from
		}
		movers.Go(func() error {
			for {
				if err := together(appending(to, row), deleting(from, id))(source); pushdown.CodeOf(err) != pushdown.Aborted {
					return err
				}
			}
		})
	}
	must(t, movers.Wait())
	const want = "8:a 9:a; archive 0:a 1:a 2:a 3:a 4:a 5:a 6:a 7:a"
	equal(t, stateOf(t, readOnly(t, root)), want)
	tidy(t, root, want)
}

// A statement that stands alone goes by no clock, and still never sees half of a commit.
func TestLoneStatementSeesAllOfACommitOrNone(t *testing.T) {
	source := writable(t, t.TempDir())
	must(t, together(creating("events", "1:a"), creating("archive", "1:a"))(source))
	within, err := source.Begin(t.Context(), alone)
	must(t, err)
	defer func() { must(t, within.Close()) }()
	_, err = within.Table(t.Context(), events)
	must(t, err)
	must(t, together(appending("archive", "2:a"))(source))
	must(t, together(appending("events", "3:a"), appending("archive", "3:a"))(source))
	must(t, together(appending("archive", "4:a"))(source))
	equal(t, stateOf(t, within), "1:a; archive 1:a 2:a")
}

func TestQueryOfTwoTablesSeesAllOfACommitOrFails(t *testing.T) {
	source := writable(t, t.TempDir())
	must(t, together(creating("events", "1:a"), creating("archive", "1:a"))(source))
	lookUp := func(name string) pushdown.Table {
		table, err := source.Table(t.Context(), named(name))
		must(t, err)
		return table
	}
	plan := func(tables ...pushdown.Table) error {
		options := pushdown.PlanOptions{Snapshot: &pushdown.Snapshot{Shared: true}}
		for _, table := range tables {
			for _, err := range table.Scan().Splits(t.Context(), options) {
				if err != nil {
					return err
				}
			}
		}
		return nil
	}
	early := lookUp("events")
	must(t, together(appending("events", "2:a"))(source))
	must(t, together(appending("archive", "2:a"))(source))
	must(t, plan(early, lookUp("archive"), lookUp("events")))
	must(t, together(appending("events", "3:a"), appending("archive", "3:a"))(source))
	must(t, together(appending("archive", "4:a"))(source))
	equal(t, plan(early, lookUp("archive")), pushdown.ErrStraddles)
	equal(t, plan(lookUp("archive"), early), pushdown.ErrStraddles)
	must(t, plan(lookUp("events"), lookUp("archive")))
}

func TestSourceOfOneTableNeverGuessesAJointCommit(t *testing.T) {
	root, store := scenarios["archive"].newLake(t), &stepped{}
	source, published := open(t, root, store.options()), 0
	store.before = func(kind, _ string) error {
		if kind == "publish" {
			published++
		}
		if published > 3 {
			return pushdown.Errorf(pushdown.Unavailable, "cut off")
		}
		return nil
	}
	must(t, scenarios["archive"].run(source))
	fails(t, put(writable(t, filepath.Join(root, "events")), change(pushdown.Append), "9:a"), pushdown.FailedPrecondition, "holds them all")
	equal(t, scenarios["archive"].restart(t, root), scenarios["archive"].after)
}

func TestAddedColumnOfAnotherToolsTable(t *testing.T) {
	root := scenarios["overwrite"].newLake(t)
	source := writable(t, root)
	must(t, together(addingColumn("events", "note"))(source))
	fails(t, together(addingColumn("events", "NOTE"))(source), pushdown.AlreadyExists, "NOTE")
	write := change(pushdown.Append)
	write.Schema = arrow.NewSchema(append(columns.Fields(), text.Field("note")), nil)
	must(t, put(source, write, "3:a:hello"))
	equal(t, stateOf(t, readOnly(t, root)), "1:a 2:b 3:a:hello +note")
	must(t, together(deleting("events", 3), renaming("events", "history"))(source))
	equal(t, stateOf(t, readOnly(t, root)), "absent; history 1:a 2:b +note")
	fails(t, started(t, source).(pushdown.Alterer).DropColumn(t.Context(), named("history"), "note"), pushdown.Unimplemented, "EXCLUDE")
}

func TestRenameKeepsWhatBelongsToTheTable(t *testing.T) {
	root := scenarios["append"].newLake(t)
	source := writable(t, root)
	must(t, put(source, batch(4), "3:a"))
	foreign(t, root, "events/p=c/0.parquet", 5)
	note(t, root, "events/_SUCCESS", "")
	must(t, together(renaming("events", "history"))(source))
	_, err := os.Stat(filepath.Join(root, "events"))
	equal(t, os.IsNotExist(err), true)
	must(t, together(renaming("history", "events"))(source))
	equal(t, stateOf(t, source), "1:a 2:b 3:a 5:c")
	equal(t, lastBatch(t, source), "4 of 1 rows")
	must(t, os.Remove(filepath.Join(root, "events/_SUCCESS")))
	fails(t, source.DropTable(t.Context(), events, false), pushdown.FailedPrecondition, "p=c/0.parquet")

	foreign(t, root, "archive/p=c/0.parquet", 6)
	fails(t, together(renaming("events", "archive"))(source), pushdown.AlreadyExists, "archive")
	fails(t, together(removing("archive", true), renaming("events", "archive"))(source), pushdown.FailedPrecondition, "in the way")
	fails(t, together(renaming("events", "../x"))(source), pushdown.InvalidArgument, "cannot name a folder")
	configured := open(t, root, fileformat.Options{Writable: true, Tables: map[string]map[string]string{"history": {"types": "id VARCHAR"}}})
	fails(t, together(renaming("events", "history"))(configured), pushdown.FailedPrecondition, "configuration")
	equal(t, stateOf(t, source), "1:a 2:b 3:a 5:c; archive 6:c")
}

func exerciseSchemas(t *testing.T, source *fileformat.Source) {
	sales := pushdown.TableName{Schema: "sales", Table: "orders"}
	alter := func(do func(pushdown.Alterer) error) error {
		within, err := source.Begin(t.Context(), alone)
		must(t, err)
		defer func() { must(t, within.Close()) }()
		if err := do(within.(pushdown.Alterer)); err != nil {
			return err
		}
		return within.Commit(t.Context())
	}
	create := func(name string) error {
		return alter(func(a pushdown.Alterer) error { return a.CreateSchema(t.Context(), name) })
	}
	drop := func(tables ...pushdown.TableName) error {
		return alter(func(a pushdown.Alterer) error { return a.DropSchema(t.Context(), "SALES", tables) })
	}
	schemas := func() string {
		names, err := source.EmptySchemas(t.Context())
		must(t, err)
		return strings.Join(names, " ")
	}
	must(t, create("sales"))
	equal(t, schemas(), "sales")
	fails(t, create("Sales"), pushdown.AlreadyExists, "Sales")
	fails(t, create("../x"), pushdown.InvalidArgument, "cannot name a folder")
	fails(t, together(creating("sales", ""))(source), pushdown.AlreadyExists, "is a schema")
	write := change(pushdown.Create)
	write.Table = sales
	must(t, put(source, write, firstRows))
	fails(t, drop(), pushdown.FailedPrecondition, "orders")
	must(t, drop(sales))
	equal(t, schemas(), "")
	fails(t, drop(), pushdown.NotFound, "SALES")
}

func TestSchemas(t *testing.T) {
	root := t.TempDir()
	source := writable(t, root)
	exerciseSchemas(t, source)
	left, err := os.ReadDir(root)
	must(t, err)
	equal(t, len(left), 0)
}

func retiredIn(t *testing.T, root string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(root, "events/_flightgate/retired/*/*"))
	must(t, err)
	return names
}

func TestRetiredFiles(t *testing.T) {
	root := t.TempDir()
	source := writable(t, root)
	must(t, together(creating("events", firstRows), appending("events", "3:a 4:b"), creating("archive", ""))(source))
	planned, err := source.Table(t.Context(), events)
	must(t, err)
	late := started(t, source, appending("archive", "9:z"))
	must(t, compacting(source))
	equal(t, len(retiredIn(t, root)), 4)
	rows, err := scan(planned)
	must(t, err)
	equal(t, rows, "1:a 2:b 3:a 4:b")
	equal(t, stateOf(t, late), rows+"; archive 9:z")
	must(t, late.Close())
	tidy(t, root, rows+"; archive ")

	must(t, together(deleting("events", 1))(source)) // whose row must not stay behind
	left := retiredIn(t, root)
	equal(t, len(left), 2)

	soon := filepath.Join(root, "events/_flightgate/retired", fmt.Sprint(time.Now().Unix()+1))
	must(t, os.Rename(filepath.Dir(left[0]), soon))
	writable(t, root)
	for deadline := time.Now().Add(time.Minute); len(retiredIn(t, root)) > 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	equal(t, len(retiredIn(t, root)), 0)
}

func TestEntryTakesANewVersionOnlyWhenItNeedsOne(t *testing.T) {
	root := scenarios["compact"].newLake(t)
	source := writable(t, root)
	for _, step := range []struct {
		run  func(*fileformat.Source) error
		want int
	}{
		{compacting, 1},
		{together(deleting("events", 1), merging("5:a"), addingColumn("events", "note")), 1},
		{together(appending("events", "6:a"), creating("history", "")), 3},
		{together(appending("events", "7:a")), 1},
	} {
		must(t, step.run(source))
		entries, err := filepath.Glob(filepath.Join(root, "events/_flightgate/*.json"))
		must(t, err)
		content, err := os.ReadFile(filepath.Join(root, "events/_flightgate", fmt.Sprint(len(entries), ".json")))
		must(t, err)
		var last struct{ Version int }
		must(t, json.Unmarshal(content, &last))
		equal(t, last.Version, step.want)
	}
}
