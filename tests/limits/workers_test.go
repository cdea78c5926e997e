//go:build linux

package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

func TestAStatementThatBreaksItsWorkerFailsAlone(t *testing.T) {
	s := serve(t, "query_memory: 64MiB")
	c := s.dial("ann")
	c.Query("CREATE TABLE kept AS SELECT 1 AS i")
	writer := as("ann", s.DialSession(t))
	writer.Query("SELECT 1")
	writer.Query("BEGIN")
	writer.Query("INSERT INTO kept VALUES (2)")
	bystander := s.dial("bob").Stall("FROM range(1000000)")

	c.WantFailure("SELECT variant_typeof((repeat('[', 100000) || repeat(']', 100000))::JSON::VARIANT)", codes.Internal, "ended abruptly")
	doubled := "SELECT 'x' || i AS s0" + repeatFor(40, ", s%[1]d || s%[1]d AS s%d") + " FROM range(9) t(i)"
	for _, sql := range []string{
		"SELECT len(range(1000000 * 1000))",
		"SELECT sum(len(range(i + 200000))) FROM range(5000) t(i)",
		"SELECT list_reduce(range(40)::VARCHAR[], lambda s, _: s || s, 'x' || i) FROM range(9) t(i)",
		doubled,
	} {
		c.wantRefusal(sql, codes.ResourceExhausted, "query_memory")
		c.Want("SELECT sum(i) FROM range(4) t(i)", "6")
	}
	c.Want("SELECT bar(5e8, 0, 1e9, 10), len(range(1000 * 1000000, 1000 * 1000000 + 3))", "█████     ,3")

	writer.Query("COMMIT")
	c.Want("SELECT sum(i) FROM kept", "3")
	if rows, err := harness.Drain(bystander...); err != nil || rows != 1000000 {
		t.Errorf("the bystander got %d rows, %v", rows, err)
	}
}

// repeatFor fills a format with each number from 0, and the next.
func repeatFor(count int, format string) (text string) {
	for i := range count {
		text += fmt.Sprintf(format, i, i+1)
	}
	return text
}

func TestLargeValuesCrossWhole(t *testing.T) {
	c := serve(t, "query_memory: 128MiB").dial("ann")
	c.Query("CREATE TABLE large AS SELECT i, repeat(chr(97 + i::INT), 5000000) AS s, range(i * 300000) AS l FROM range(4) t(i)")
	c.Want("SELECT sum(length(replace(s, 'b', ''))), sum(list_sum(l)) FROM large", "15000000,629999100000")
	c.Query("CREATE TABLE many AS FROM range(9000) t(i)")
	// Both have more in 2,048 rows than one batch may hold.
	for _, value := range []string{"repeat('x', 20000)", "repeat('x', 10000 + i % 2)"} {
		readers, err := c.Open(c.Execute(c.Ctx, "SELECT "+value+", i FROM many"))
		if rows, failure := harness.Drain(readers...); err != nil || failure != nil || rows != 9000 {
			t.Errorf("%s: %d rows, %v, %v", value, rows, err, failure)
		}
	}
}

func signalWorkers(t *testing.T, signal syscall.Signal) {
	workers := harness.Workers(os.Getpid())
	if len(workers) == 0 {
		t.Fatal("no worker runs")
	}
	for _, worker := range workers {
		_ = worker.Signal(signal) // it may just have been retired
	}
}

func TestAWorkerThatIgnoresItsTimeIsKilled(t *testing.T) {
	s := serve(t, "")
	c := s.dial("ann")
	c.Want("SELECT 1", "1")
	s.reload("query_time: 200ms")
	signalWorkers(t, syscall.SIGSTOP)
	c.wantRefusal("SELECT 2", codes.DeadlineExceeded, "query_time")
	s.reload("")
	signalWorkers(t, syscall.SIGCONT)
	c.Want("SELECT 3", "3")
}

func TestAKilledWorkerGivesNoShortResult(t *testing.T) {
	c := serve(t, "").dial("ann")
	stalled := c.Stall("FROM range(5000000)")
	signalWorkers(t, syscall.SIGKILL)
	_, err := harness.Drain(stalled...)
	harness.WantStatus(t, err, codes.Internal, "signal: killed")
	c.Want("SELECT sum(i) FROM range(4) t(i)", "6")
}

func TestWorkersKnowNoSecretAndEndWithTheServer(t *testing.T) {
	const secret = "kept-from-workers"
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	state, config := t.TempDir(), filepath.Join(t.TempDir(), "flightgate.yaml")
	harness.Must(t, os.WriteFile(config, []byte("limits: {query_memory: 64MiB}"), 0o600))
	gateway := harness.Start(t, harness.Binary(t), t.TempDir(), "--config", config, "--state", state)
	failed := client{gateway.Dial(t)}.inBackground("SELECT md5(i::VARCHAR) FROM range(1000000000) t(i) ORDER BY 1")
	spills := func() bool {
		files, err := filepath.Glob(filepath.Join(state, "spill", "*", "*", "*"))
		return err != nil || len(files) > 0
	}
	harness.Within(t, time.Minute, "the query spills", spills)
	workers := harness.Workers(gateway.Pid())
	for _, worker := range workers {
		environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", worker.Pid))
		if err != nil || strings.Contains(string(environment), secret) {
			t.Errorf("a worker has %q, %v", environment, err)
		}
	}
	gateway.Kill()
	harness.WantStatus(t, <-failed, codes.Unavailable, "")
	harness.Within(t, time.Minute, "the workers end", func() bool {
		return len(workers) > 0 && !slices.ContainsFunc(workers, func(worker *os.Process) bool {
			_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", worker.Pid))
			return err == nil
		})
	})
	if spills() {
		t.Error("the spill outlived its worker")
	}
}

func TestAWorkerReadsALargeFileItself(t *testing.T) {
	c := serve(t, "").dial("ann")
	c.Query("CREATE TABLE large AS SELECT hash(i) AS h FROM range(200000) t(i)")
	read := func() (total int) {
		for _, worker := range harness.Workers(os.Getpid()) {
			var bytes int
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", worker.Pid))
			_, _ = fmt.Sscanf(string(text), "rchar: %d", &bytes) // which leaves out a socket's messages
			total += bytes
		}
		return total
	}
	before := read()
	c.Want("SELECT count(DISTINCT h) FROM large", "200000")
	if bytes := read() - before; bytes < 8*200000 {
		t.Errorf("the workers read %d bytes", bytes)
	}
}
