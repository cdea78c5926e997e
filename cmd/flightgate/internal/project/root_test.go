package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/internal/config"
)

func TestTheDefaultStateFolderIsNeverInsideASource(t *testing.T) {
	home, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home, link); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "")
	dir, err := Root([]config.Source{{Kind: config.Files, Location: filepath.Join(home, "lake")}})
	if err != nil || dir != filepath.Join(home, ".local/state/flightgate") {
		t.Errorf("got %q, %v", dir, err)
	}
	if _, err := Root([]config.Source{{Kind: config.Files, Location: link}}); err == nil || !strings.Contains(err.Error(), "--state") {
		t.Errorf("got %v", err)
	}
}
