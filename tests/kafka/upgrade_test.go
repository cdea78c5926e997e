package kafka_test

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/google/uuid"

	"flightgate/internal/state"
	"flightgate/kafka"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

const storedState = "../upgrade/testdata/kafka"

var released = flag.String("released", "", "the binary of commit 7e03d0f, to write "+storedState+" with")

// storeStream leaves a stream with one committed batch and one open.
func storeStream(o *topic) {
	server := harness.Start(o.t, *released, conformance.CatalogName+"="+o.broker.URL, "--state", storedState)
	harness.Must(o.t, exec.Command(*released, "query", "--server", server.URL(), `CREATE STREAM s WITH (max_rows = 2) AS SELECT value, partition, "offset" FROM stored;
		CALL begin_batch('s'); CALL commit_batch('s', 0); CALL begin_batch('s')`).Run())
	harness.Must(o.t, server.Stop(os.Interrupt))
}

func TestAStoredStreamResumes(t *testing.T) {
	o := namedTopic(t, "stored", conformance.NewNative(t), 1)
	o.send(0, "a", "b", "c")
	if *released != "" {
		storeStream(o)
	}
	o.send(0, "d")
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS(storedState)))

	// A broker chooses a topic's id, so the stored one gives way to this topic's.
	topics, err := o.admin.ListTopics(t.Context(), o.name)
	harness.Must(t, err)
	log := state.At(dir).Stream("s").Log("source")
	entries, err := log.Entries()
	harness.Must(t, err)
	id := uuid.UUID(topics[o.name].ID).String()
	for i, entry := range entries {
		entries[i] = regexp.MustCompile(`[0-9a-f-]{36}`).ReplaceAll(entry, []byte(id))
	}
	harness.Must(t, log.Replace(entries))

	c := client{conformance.Serve(t, o.native, open(t, o.broker.URL, kafka.Options{}), func(options *harness.Options) { options.StateDir = dir }), o}
	c.expectBatch("s", "c")
	c.expectBatch("s", "d")
	c.expect("CALL begin_batch('s')", "")
}
