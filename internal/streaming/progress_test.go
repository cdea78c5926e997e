package streaming

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"flightgate/internal/state"
	"flightgate/pushdown"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// advanced returns a stream's folder in which batch n has read up to position n+1.
func advanced(t testing.TB, committed, open int64) (*state.StreamDir, string) {
	root := t.TempDir()
	folder := must(state.Open(root))
	t.Cleanup(func() { _ = folder.Close() })
	dir := must(folder.StageStream())
	t.Cleanup(dir.Unlock)
	must(0, dir.Publish(folder.Stream("s")))
	must(0, startProgress(dir, nil))
	p := must(loadProgress(dir))
	for id := range committed + open {
		must(p.begin(pushdown.Offset{"0": id + 1}))
		if id < committed {
			must(0, p.commit(id, 10))
		}
	}
	return dir, filepath.Join(root, "streams", "s")
}

func TestLogsStaySmallAndKeepOpenBatches(t *testing.T) {
	const committed = 3*compactAfter + 7
	dir, _ := advanced(t, committed, 2)
	p := must(loadProgress(dir))
	want := &Batch{committed + 1, pushdown.Offset{"0": committed + 1}, pushdown.Offset{"0": committed + 2}}
	if got := p.batch(committed + 1); !reflect.DeepEqual(got, want) || p.committed != (commitEntry{committed - 1, 10 * committed, committed - 1}) {
		t.Errorf("got %+v after %+v, want %+v", got, p.committed, want)
	}
	if p.offsetCount > compactAfter+8 || p.commitCount > compactAfter+8 {
		t.Errorf("the logs hold %d and %d entries", p.offsetCount, p.commitCount)
	}
}

func TestLogsThatDisagreeAreAnError(t *testing.T) {
	for name, damage := range map[string]func(dir *state.StreamDir, path string) error{
		"no offset log":    func(_ *state.StreamDir, path string) error { return os.Remove(filepath.Join(path, offsetLog)) },
		"no commit log":    func(_ *state.StreamDir, path string) error { return os.Remove(filepath.Join(path, commitLog)) },
		"empty file":       func(_ *state.StreamDir, path string) error { return os.Truncate(filepath.Join(path, commitLog), 0) },
		"no entries":       func(dir *state.StreamDir, _ string) error { return dir.Log(offsetLog).Replace(nil) },
		"offsets cut back": func(dir *state.StreamDir, _ string) error { return cutTo(dir.Log(offsetLog), 0, 1) },
		"an offset gone":   func(dir *state.StreamDir, _ string) error { return cutTo(dir.Log(offsetLog), 0, 1, 3, 4) },
	} {
		dir, path := advanced(t, 3, 1)
		must(0, damage(dir, path))
		if _, err := loadProgress(dir); pushdown.CodeOf(err) != pushdown.DataLoss {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCommitsThatALaterBatchSawAreNotLost(t *testing.T) {
	dir, _ := advanced(t, 3, 1)
	must(0, cutTo(dir.Log(commitLog), 0))
	if p := must(loadProgress(dir)); p.committed != (commitEntry{2, 30, 2}) {
		t.Errorf("got %+v", p.committed)
	}
}

func cutTo(log *state.Log, positions ...int) error {
	entries := must(log.Entries())
	var kept [][]byte
	for _, at := range positions {
		kept = append(kept, entries[at])
	}
	return log.Replace(kept)
}

// BenchmarkStart opens the logs and begins and commits one batch.
func BenchmarkStart(b *testing.B) {
	for name, batches := range map[string]int64{"batch 10": 10, "batch 100000": 100_000} {
		dir, _ := advanced(b, batches, 0)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p := must(loadProgress(dir))
				must(0, p.commit(must(p.begin(pushdown.Offset{"0": p.next() + 1})).ID, 1))
			}
		})
	}
}
