package writes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/fileformat"
	"flightgate/pushdown"
)

func batch(id int64) pushdown.Write {
	write := change(pushdown.Append)
	write.Batch = &pushdown.StreamBatch{Stream: "billing1", ID: id}
	return write
}

func lastBatch(t *testing.T, source *fileformat.Source) string {
	t.Helper()
	id, rows, err := source.LastBatch(t.Context(), events, batch(0).Batch.Stream)
	must(t, err)
	return fmt.Sprintf("%d of %d rows", id, rows)
}

func exerciseBatches(t *testing.T, source func(fileformat.Options) *fileformat.Source) {
	one, other := source(fileformat.Options{Writable: true}), source(fileformat.Options{Writable: true})
	equal(t, lastBatch(t, other), "-1 of 0 rows")
	must(t, put(one, change(pushdown.Create), ""))
	equal(t, lastBatch(t, other), "-1 of 0 rows")

	late, err := begin(t.Context(), other, batch(0), "9:a")
	must(t, put(one, batch(0), firstRows))
	fails(t, finish(late, err), pushdown.Aborted, "already holds batch 0")
	equal(t, lastBatch(t, other), "0 of 2 rows")

	must(t, put(one, batch(2), ""))
	fails(t, put(one, batch(1), "9:a"), pushdown.Aborted, "already holds batch 2")
	second := batch(0)
	second.Batch.Stream = "second"
	must(t, put(one, second, "3:a"))
	equal(t, rowsOf(t, other), "1:a 2:b 3:a")
	for _, mode := range []pushdown.WriteMode{pushdown.Append, pushdown.Overwrite, pushdown.Replace} {
		must(t, put(one, change(mode), "4:a"))
		equal(t, lastBatch(t, other), "2 of 0 rows")
	}

	must(t, one.DropTable(t.Context(), events, false))
	must(t, put(one, change(pushdown.Create), ""))
	equal(t, lastBatch(t, other), "-1 of 0 rows")
}

func TestBatchesOfStreams(t *testing.T) {
	root := t.TempDir()
	exerciseBatches(t, func(options fileformat.Options) *fileformat.Source { return open(t, root, options) })
}

func TestLastBatchSettlesAKilledCommit(t *testing.T) {
	t.Parallel()
	s, outcomes := scenarios["batch"], map[string]bool{}
	for step, killed := 0, true; killed; step++ {
		root := s.newLake(t)
		survivor := writable(t, root) // opened first, so that no start-up recovery helps
		killed = spawn(t, root, "batch", step).Wait() != nil
		last := lastBatch(t, survivor)
		outcomes[last] = true
		tidy(t, root, map[string]string{"-1 of 0 rows": s.before, "0 of 2 rows": s.after}[last])
	}
	equal(t, len(outcomes), 2)
}

func TestOnlyStreamsRaiseTheJournalsVersion(t *testing.T) {
	root := scenarios["batch"].newLake(t)
	must(t, put(writable(t, root), batch(0), "3:a"))
	for name, version := range map[string]string{"2.json": `"version":1`, "4.json": `"version":2`} {
		entry, err := os.ReadFile(filepath.Join(root, "events/_flightgate", name))
		must(t, err)
		equal(t, strings.Contains(string(entry), version), true)
	}
}
