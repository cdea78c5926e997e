package state

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"flightgate/pushdown"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Folder {
	t.Helper()
	folder, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, folder.Close()) })
	return folder
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestRacingStartsShareOnePrivateKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	keys := make([][]byte, 16)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() { keys[i], _ = loadKey(path) })
	}
	group.Wait()
	want := open(t, filepath.Dir(path)).Key()
	for _, key := range keys {
		if !bytes.Equal(key, want) {
			t.Fatalf("keys differ: %x and %x", key, want)
		}
	}
	info, err := os.Stat(path)
	check(t, err)
	if info.Mode().Perm() != 0o600 || bytes.Equal(want, open(t, "").Key()) {
		t.Errorf("the key has mode %v, or another folder has it too", info.Mode())
	}
}

func TestUnreadableKeyIsNamedAndKept(t *testing.T) {
	for _, content := range []string{"", fileHeader + "short", "flightgate state 2\n" + strings.Repeat("k", keyLength)} {
		path := filepath.Join(t.TempDir(), "key")
		check(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := Open(filepath.Dir(path))
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(after) != content {
			t.Errorf("%q: got %v, and the file holds %q", content, err, after)
		}
	}
}

func TestManifestLastsUntilExpiry(t *testing.T) {
	folder, expiry := open(t, t.TempDir()), time.Now().Add(time.Hour)
	name, err := folder.PutManifest([]byte("splits"), expiry)
	check(t, err)
	folder.RemoveExpired(expiry)
	if content, err := folder.Manifest(name); err != nil || string(content) != "splits" {
		t.Fatalf("got %q, %v", content, err)
	}
	check(t, os.WriteFile(filepath.Join(folder.manifestDir(), name), []byte(fileHeader+"split"), 0o600))
	if _, err := folder.Manifest(name); pushdown.CodeOf(err) != pushdown.DataLoss {
		t.Errorf("damaged: got %v", err)
	}
	folder.RemoveExpired(expiry.Add(expiryStep + time.Second))
	if _, err := folder.Manifest(name); pushdown.CodeOf(err) != pushdown.FailedPrecondition {
		t.Errorf("expired: got %v", err)
	}
}

func TestOnlyDeadSpillsAreRemovedAtAStart(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, path := range []string{t.TempDir(), ""} {
		live := open(t, path)
		dead := filepath.Join(live.spillRoot(), spillPrefix+"dead")
		check(t, os.MkdirAll(filepath.Join(dead, "executor"), 0o700))
		if open(t, path); exists(dead) || !exists(live.SpillDir()) {
			t.Errorf("in %q, dead kept: %v; live kept: %v", path, exists(dead), exists(live.SpillDir()))
		}
	}
}
