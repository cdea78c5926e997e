package kafka_test

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"

	"flightgate/gateway"
	"flightgate/internal/state"
	"flightgate/kafka"
	"flightgate/tests/conformance"
)

const storedState = "../upgrade/testdata/kafka"

var released = flag.String("released", "", "the binary of commit 7e03d0f, to write "+storedState+" with")

// storeStream leaves a stream with one committed batch and one open.
func storeStream(o *topic) {
	server := exec.Command(*released, "serve", conformance.CatalogName+"="+o.broker.URL,
		"--state", storedState, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	banner, err := server.StdoutPipe()
	must(o.t, err)
	must(o.t, server.Start())
	var url string
	for lines := bufio.NewScanner(banner); !strings.HasPrefix(url, "grpc://") && lines.Scan(); {
		url = strings.TrimPrefix(lines.Text(), "Flight SQL  ")
	}
	must(o.t, exec.Command(*released, "query", "--server", url, `CREATE STREAM s WITH (max_rows = 2) AS SELECT value, partition, "offset" FROM stored;
		CALL begin_batch('s'); CALL commit_batch('s', 0); CALL begin_batch('s')`).Run())
	must(o.t, server.Process.Signal(os.Interrupt))
	must(o.t, server.Wait())
}

func TestAStoredStreamResumes(t *testing.T) {
	o := namedTopic(t, "stored", conformance.NewNative(t), 1)
	o.send(0, "a", "b", "c")
	if *released != "" {
		storeStream(o)
	}
	o.send(0, "d")
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(storedState)))

	// A broker chooses a topic's id, so the stored one gives way to this topic's.
	topics, err := o.admin.ListTopics(t.Context(), o.name)
	must(t, err)
	log := state.At(dir).Stream("s").Log("source")
	entries, err := log.Entries()
	must(t, err)
	id := uuid.UUID(topics[o.name].ID).String()
	for i, entry := range entries {
		entries[i] = regexp.MustCompile(`[0-9a-f-]{36}`).ReplaceAll(entry, []byte(id))
	}
	must(t, log.Replace(entries))

	c := client{conformance.Serve(t, o.native, open(t, o.broker.URL, kafka.Options{}), func(options *gateway.Options) { options.StateDir = dir }), o}
	c.expectBatch("s", "c")
	c.expectBatch("s", "d")
	c.expect("CALL begin_batch('s')", "")
}
