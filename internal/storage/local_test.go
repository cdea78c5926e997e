package storage

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"flightgate/pushdown"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newStore returns a store with the file "data", beside a file "outside".
func newStore(t *testing.T) (Store, func(string) string) {
	root := filepath.Join(t.TempDir(), "root")
	in := func(name string) string { return filepath.Join(root, name) }
	must(t, os.Mkdir(root, 0o700), os.WriteFile(in("data"), []byte("one"), 0o600), os.WriteFile(in("../outside"), nil, 0o600))
	store, err := Open(root, S3Options{})
	must(t, err)
	return store, in
}

func TestOnlyRegularFilesInsideAreReadable(t *testing.T) {
	store, in := newStore(t)
	must(t, os.Symlink("data", in("relative")), os.Symlink(in("data"), in("absolute")),
		os.Symlink("../outside", in("up")), os.Symlink(in("../outside"), in("away")),
		os.Symlink("loop", in("loop")), os.Symlink("gone", in("dangling")), syscall.Mkfifo(in("pipe"), 0o600))
	entries, err := store.List(t.Context(), Root)
	must(t, err)
	var readable []string
	for _, entry := range entries {
		file, err := store.Open(t.Context(), entry.Object)
		if (err == nil) != (entry.Err == nil) {
			t.Errorf("%s: listed with %v, opened with %v", entry.Name, entry.Err, err)
		}
		if err == nil {
			readable = append(readable, entry.Name)
			must(t, file.Close())
		}
	}
	if got := strings.Join(readable, " "); len(entries) != 8 || got != "absolute data relative" {
		t.Errorf("of %d entries, these are readable: %s", len(entries), got)
	}
	for _, name := range []string{"../outside", in("../outside")} {
		if _, err := store.Stat(t.Context(), name); pushdown.CodeOf(err) != pushdown.PermissionDenied {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestSingleFileHidesItsNeighbours(t *testing.T) {
	_, in := newStore(t)
	must(t, os.WriteFile(in("other"), nil, 0o600))
	store, err := Open(in("data"), S3Options{})
	must(t, err)
	if entries, err := store.List(t.Context(), Root); err != nil || len(entries) != 1 || entries[0].Size != 3 {
		t.Errorf("listed %v, %v", entries, err)
	}
	if _, err := store.Stat(t.Context(), "other"); pushdown.CodeOf(err) != pushdown.PermissionDenied {
		t.Errorf("the neighbour gave %v", err)
	}
}

func TestChangesAreNoticed(t *testing.T) {
	for name, change := range map[string]func(path string, was Entry) error{
		"removed":   func(path string, _ Entry) error { return os.Remove(path) },
		"rewritten": func(path string, _ Entry) error { return os.WriteFile(path, []byte("three"), 0o600) },
		"replaced with the same size and time": func(path string, was Entry) error {
			return errors.Join(os.WriteFile(path+".new", []byte("two"), 0o600),
				os.Chtimes(path+".new", was.Modified, was.Modified), os.Rename(path+".new", path))
		},
		"now a pipe": func(path string, _ Entry) error { return errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)) },
	} {
		store, in := newStore(t)
		entry, err := store.Stat(t.Context(), "data")
		must(t, err, store.Check(t.Context(), entry.Object), change(in("data"), entry))
		_, opening := store.Open(t.Context(), entry.Object)
		for _, err := range []error{opening, store.Check(t.Context(), entry.Object)} {
			if pushdown.CodeOf(err) != pushdown.FailedPrecondition || !strings.Contains(err.Error(), `"data"`) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
