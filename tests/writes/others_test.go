package writes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"flightgate/fileformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

var errNoRoom = pushdown.Errorf(pushdown.ResourceExhausted, "%w", syscall.ENOSPC)

// rewriteInPlace gives a file the id 5 and keeps its size, as another run of the same job may.
func rewriteInPlace(t *testing.T, root string, keepTime bool) {
	const name = "events/p=a/0.parquet"
	before, err := os.Stat(filepath.Join(root, name))
	must(t, err)
	for changed := int64(0); changed == 0; time.Sleep(time.Millisecond) { // until the file system's clock has moved
		note(t, root, ".clock", "x")
		clock, err := os.Stat(filepath.Join(root, ".clock"))
		must(t, err)
		changed = int64(clock.ModTime().Sub(before.ModTime()) / (20 * time.Millisecond))
	}
	must(t, os.Remove(filepath.Join(root, ".clock")))
	if foreign(t, root, name, 5); keepTime {
		must(t, os.Chtimes(filepath.Join(root, name), time.Time{}, before.ModTime()))
	}
	after, err := os.Stat(filepath.Join(root, name))
	must(t, err)
	equal(t, after.Size(), before.Size())
}

func TestOverwriteAbortsWhenAnotherToolChangesItsFiles(t *testing.T) {
	const file = "events/p=a/0.parquet"
	for name, c := range map[string]struct {
		outside     func(t *testing.T, root string)
		words, want string
	}{
		"added":     {func(t *testing.T, root string) { foreign(t, root, "events/p=a/1.parquet", 5) }, "added", "1:a 2:b 5:a"},
		"removed":   {func(t *testing.T, root string) { must(t, os.Remove(filepath.Join(root, file))) }, "removed", "2:b"},
		"rewritten": {func(t *testing.T, root string) { rewriteInPlace(t, root, true) }, "changed", "2:b 5:a"},
		"elsewhere": {func(t *testing.T, root string) { foreign(t, root, "events/p=b/1.parquet", 5) }, "", "2:b 5:b 9:a"},
	} {
		for _, moment := range []string{"claim", "move"} {
			t.Run(name+" before "+moment, func(t *testing.T) {
				root, store, write := scenarios["overwrite"].newLake(t), &stepped{}, only("a")
				source := open(t, root, store.options())
				var err error
				write.Seen, err = source.Table(t.Context(), events)
				must(t, err)
				store.before = func(kind, _ string) error {
					if kind == moment {
						c.outside(t, root)
					}
					return nil
				}
				if err = put(source, write, "9:a"); c.words == "" {
					must(t, err)
				} else {
					fails(t, err, pushdown.Aborted, c.words)
				}
				tidy(t, root, c.want)
			})
		}
	}
}

func TestRecoverySparesANewFileOfTheSameNameAndSize(t *testing.T) {
	root, store := scenarios["overwrite"].newLake(t), &stepped{}
	source := open(t, root, store.options())
	store.before = func(kind, _ string) error {
		if kind == "remove" {
			return pushdown.Errorf(pushdown.Unavailable, "cut off")
		}
		return nil
	}
	must(t, put(source, change(pushdown.Overwrite), "3:c"))
	rewriteInPlace(t, root, false)
	equal(t, rowsOf(t, readOnly(t, root)), "3:c 5:a")
	writable(t, root)
	tidy(t, root, "3:c 5:a")
}

func TestDropAndReplaceSpareAFileThatArrivesMeanwhile(t *testing.T) {
	for _, run := range []func(*fileformat.Source) error{
		putting(change(pushdown.Replace), "9:a"),
		func(source *fileformat.Source) error { return source.DropTable(t.Context(), events, false) },
	} {
		root, store := scenarios["append"].newLake(t), &stepped{}
		source := open(t, root, store.options())
		store.before = func(kind, _ string) error {
			if kind == "claim" {
				foreign(t, root, "events/p=c/0.parquet", 5)
			}
			return nil
		}
		fails(t, run(source), pushdown.Aborted, "p=c/0.parquet")
		fails(t, run(writable(t, root)), pushdown.FailedPrecondition, "PURGE")
		tidy(t, root, "1:a 2:b 5:c")
	}
}

func TestDropKnowsItsFilesFromALongJournal(t *testing.T) {
	root := scenarios["append"].newLake(t)
	source := writable(t, root)
	for range 20 {
		must(t, put(source, change(pushdown.Append), "3:a"))
	}
	must(t, source.DropTable(t.Context(), events, false))
	tidy(t, root, absent)
}

func TestPurgeNeedsNoRoom(t *testing.T) {
	for _, made := range []string{"append", "overwrite"} {
		for _, works := range [][]string{{"remove", "rmdir", "sync", "move"}, {"remove", "rmdir", "sync"}} {
			root, store := scenarios[made].newLake(t), &stepped{}
			note(t, root, "events/p=a/0.parquet.bak", "old")
			foreign(t, root, "other/0.parquet", 1)
			must(t, os.Symlink("../other/0.parquet", filepath.Join(root, "events/_link")))
			source := open(t, root, store.options())
			var states []string
			store.before = func(kind, _ string) error {
				if !slices.Contains(works, kind) {
					return errNoRoom
				}
				rows, _ := query(readOnly(t, root)) // a failure shows as a state of its own
				states = append(states, rows)
				return nil
			}
			must(t, dropping(source))
			equal(t, strings.Join(filesIn(t, root), " "), "other/0.parquet")
			equal(t, rowsOf(t, source), absent)
			if slices.Contains(works, "move") {
				equal(t, strings.Join(slices.Compact(states), " > "), firstRows+" > "+absent)
			}
		}
	}
}

func TestPurgeOnAFullDiskIsFinishedByRecovery(t *testing.T) {
	root, store := scenarios["append"].newLake(t), &stepped{}
	source := open(t, root, store.options())
	store.before = func(kind, _ string) error {
		if kind == "move" || kind == "sync" {
			return nil
		}
		return errNoRoom
	}
	fails(t, dropping(source), pushdown.Unavailable, "the disk is full")
	equal(t, scenarios["drop"].restart(t, root), absent)
}

func TestNoWriteReachesAnotherTable(t *testing.T) {
	root := scenarios["append"].newLake(t)
	for _, name := range []string{"events/_archive/0.parquet", "wide/2019/0.parquet", "wide/2020/0.parquet", "Fin/t/0.parquet", "fin/u/0.parquet"} {
		foreign(t, root, name, 7)
	}
	source := open(t, root, fileformat.Options{Writable: true, Tables: map[string]map[string]string{
		"archive": {"path": "events/_archive"}, "recent": {"path": "events/p=b", "base_path": "events"}, "old": {"path": "wide/2019"},
	}})
	at := func(mode pushdown.WriteMode, schema, table string) pushdown.Write {
		write := change(mode)
		write.Table = pushdown.TableName{Schema: schema, Table: table}
		return write
	}
	must(t, put(source, at(pushdown.Create, "sales", "empty"), ""))
	before := strings.Join(filesIn(t, root), " ")

	fails(t, dropping(source), pushdown.FailedPrecondition, `"archive"`)
	wide, err := source.Table(t.Context(), pushdown.TableName{Table: "wide"})
	must(t, err)
	fails(t, put(source, pushdown.Write{Table: wide.Name(), Mode: pushdown.Overwrite, Schema: wide.Schema()}, "1"), pushdown.FailedPrecondition, `"old"`)
	fails(t, put(source, at(pushdown.Replace, "", "sales"), "1:a"), pushdown.AlreadyExists, "sales/empty")
	fails(t, source.DropTable(t.Context(), pushdown.TableName{Schema: "fin", Table: "t"}, true), pushdown.InvalidArgument, `"Fin"`)
	equal(t, strings.Join(filesIn(t, root), " "), before)

	must(t, put(source, at(pushdown.Create, "fin", "v"), ""))
	_, err = os.Stat(filepath.Join(root, "fin/v"))
	must(t, err)
	must(t, put(source, only("b"), "3:b")) // which recent only shows
	equal(t, rowsOf(t, source), "1:a 3:b")
}

// caseless finds the journal's folder under any case.
type caseless struct{ storage.Store }

func (c caseless) Probe(ctx context.Context, name string) (storage.Entry, bool, error) {
	return c.Store.Probe(ctx, strings.ToLower(name))
}

func TestPartitionsThatAFileSystemWouldMergeAreRefused(t *testing.T) {
	root := scenarios["append"].newLake(t)
	source := open(t, root, fileformat.Options{Writable: true, Intercept: func(store storage.Store) storage.Store { return caseless{store} }})
	for _, rows := range []string{"3:A", "3:x 4:X", "3:\u00e9 4:e\u0301"} {
		fails(t, put(source, change(pushdown.Append), rows), pushdown.InvalidArgument, "for one folder")
	}
	must(t, put(source, change(pushdown.Append), "3:a 4:C"))
	tidy(t, root, "1:a 2:b 3:a 4:C")
}
