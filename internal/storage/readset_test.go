package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func TestAReadSetNoticesWhateverAListingWould(t *testing.T) {
	write := func(name string) func() error { return func() error { return os.WriteFile(name, []byte("y"), 0o600) } }
	for name, change := range map[string]func() error{
		"a new file":                  write("lake/t/k=1/new"),
		"a rewrite":                   write("lake/t/k=1/f"),
		"a write behind a link":       write("lake/target"),
		"a write by another name":     write("twin"),
		"a path that was not present": write("lake/missing"),
		"a new folder":                func() error { return os.Mkdir("lake/t/k=2", 0o700) },
		"a removal":                   func() error { return os.Remove("lake/t/k=1/f") },
		"a move away":                 func() error { return os.Rename("lake/t/k=1", "elsewhere") },
		"a move above":                func() error { return os.Rename("lake", "old") },
	} {
		for _, watch := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", watched: ", watch), func(t *testing.T) {
				t.Chdir(t.TempDir())
				check(t, os.MkdirAll("lake/t/k=1", 0o700))
				for _, name := range []string{"lake/t/k=1/f", "lake/target", "twin"} {
					check(t, write(name)())
				}
				check(t, os.Symlink(filepath.Join("..", "target"), "lake/t/link"))
				check(t, os.Link("twin", "lake/t/twin"))
				store, err := Open("lake", S3Options{})
				check(t, err)
				list := func(earlier *ReadSet) (*ReadSet, string) {
					time.Sleep(2 * fineTick)
					ctx, reads := WithReadSet(t.Context(), ReadSetOptions{Earlier: earlier, Watch: watch})
					defer reads.Finish()
					_, err := store.Stat(ctx, "missing")
					top, _ := store.List(ctx, "t") // a change may have removed them
					below, _ := store.List(ctx, "t/k=1")
					text := fmt.Sprintln(err)
					for _, entry := range append(top, below...) {
						if text += entry.Path + " " + entry.Version; !entry.Folder {
							text += fmt.Sprintln("", entry.Changed)
						}
					}
					return reads, text
				}
				first, _ := list(nil)
				if runtime.GC(); !first.Unchanged() {
					t.Fatal("nothing has changed yet")
				}
				if check(t, change()); first.Unchanged() {
					t.Error("the change went unnoticed")
				}
				second, got := list(first)
				if _, want := list(nil); got != want || !second.Unchanged() {
					t.Errorf("listed again\n%s\nwant\n%s\nunchanged: %v", got, want, second.Unchanged())
				}
			})
		}
	}
}

func TestATimeInTheCurrentTickProvesNothing(t *testing.T) {
	now := time.Unix(1000, 500_000_000)
	for changed, want := range map[time.Time]bool{
		now.Add(-time.Millisecond): false, now.Add(time.Millisecond): false, now.Add(-100 * time.Millisecond): true,
		time.Unix(999, 0): false, time.Unix(997, 0): true, time.Unix(0, 0): true,
	} {
		if got := settled(changed.UnixNano(), now); got != want {
			t.Errorf("a change %s ago is settled: %v", now.Sub(changed), got)
		}
	}
}

func TestSameNamesLooksOnlyAtFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("f", nil, 0o600))
	store, err := Open(".", S3Options{})
	check(t, err)
	time.Sleep(2 * fineTick)
	ctx, reads := WithReadSet(t.Context(), ReadSetOptions{})
	_, err = store.List(ctx, Root)
	check(t, err)
	reads.Finish()
	if check(t, os.WriteFile("f", []byte("y"), 0o600)); !reads.SameNames() || reads.Unchanged() {
		t.Error("a write changes a file, and no name")
	}
	if check(t, os.WriteFile("g", nil, 0o600)); reads.SameNames() {
		t.Error("a new file went unnoticed")
	}
}
