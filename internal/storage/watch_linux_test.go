package storage

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAWatchNoticesWhateverAListingWould(t *testing.T) {
	for name, change := range map[string]func(in func(string) string) error{
		"a new file":   func(in func(string) string) error { return os.WriteFile(in("lake/t/k=1/new"), nil, 0o600) },
		"a new folder": func(in func(string) string) error { return os.Mkdir(in("lake/t/k=2"), 0o700) },
		"a rewrite":    func(in func(string) string) error { return os.WriteFile(in("lake/t/k=1/f"), []byte("y"), 0o600) },
		"a removal":    func(in func(string) string) error { return os.Remove(in("lake/t/k=1/f")) },
		"a move away":  func(in func(string) string) error { return os.Rename(in("lake/t/k=1"), in("elsewhere")) },
		"a move above": func(in func(string) string) error { return os.Rename(in("lake"), in("old")) },
		"a second name": func(in func(string) string) error {
			return os.Link(in("lake/t/k=1/f"), in("lake/t/k=1/g"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Unlike the usual temporary folder, this is never on an overlay.
			dir, err := os.MkdirTemp("/dev/shm", "")
			check := func(err error) {
				if t.Helper(); err != nil {
					t.Fatal(err)
				}
			}
			check(err)
			defer func() { check(os.RemoveAll(dir)) }()
			in := func(path string) string { return filepath.Join(dir, path) }
			check(os.MkdirAll(in("lake/t/k=1"), 0o700))
			check(os.WriteFile(in("lake/t/k=1/f"), []byte("x"), 0o600))
			store, err := Open(in("lake"))
			check(err)
			var watch Watch
			defer watch.Close()
			list := func() {
				ctx := watch.Begin(t.Context())
				for _, folder := range []string{"t", "t/k=1"} {
					_, _ = store.List(ctx, folder) // a change may have removed it
				}
			}
			if list(); !watch.Unchanged() {
				t.Fatal("nothing has changed yet")
			}
			if check(change(in)); watch.Unchanged() {
				t.Error("the change went unnoticed")
			}
			list()
			if want := name != "a second name" && name != "a move above"; watch.Unchanged() != want {
				t.Errorf("after listing again, unchanged is %v", !want)
			}
		})
	}
}
