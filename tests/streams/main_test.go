package streams

import (
	"testing"
	"time"

	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func TestMain(m *testing.M) { services.Main(m) }

// process is the real program, and a client of it.
type process struct {
	*harness.Process
	harness.Client
}

func startProcess(t *testing.T, binary string, arguments ...string) *process {
	t.Helper()
	started := harness.Start(t, binary, append([]string{"--log-level", "warn"}, arguments...)...)
	return &process{started, started.Dial(t)}
}

func (p *process) run(statement string) []map[string]string {
	p.T.Helper()
	return p.Query(statement).Records()
}

// await polls as often as it is told, so that it can catch a moment within a batch.
func (p *process) await(what string, every time.Duration, reached func() bool) {
	p.T.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !reached(); time.Sleep(every) {
		if time.Now().After(deadline) {
			p.T.Fatalf("never saw %s; the streams are %v", what, p.run("SHOW STREAMS"))
		}
	}
}
