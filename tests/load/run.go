package load

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/tests/harness"
)

const (
	fileEvery    = time.Second
	silenceEvery = 5 * time.Second
	restartEvery = 30 * time.Second
	killEvery    = 700 * time.Millisecond
	// noticeTime is how long the gateway may take to drop a silent client.
	noticeTime = 75 * time.Second
	// mostViolations is how many are printed.
	mostViolations = 20
)

var length = flag.Duration("length", 15*time.Second, "how long the clients run")

// Outcome counts what happened in a run.
type Outcome struct {
	// Checked has the right results by job, and Explained the errors by cause and code.
	Checked, Explained map[string]int
	Faults             map[string]int
	Violations         int
	MedianSeconds      float64 // of the jobs without a fault
}

// A Run is a world and the gateway that serves it.
type Run struct {
	t       *testing.T
	world   *World
	address harness.Address
	pid     int // the gateway's

	mu          sync.Mutex
	outcome     Outcome
	times       []time.Duration
	nextSilence time.Time
	silent      map[*socket]time.Time
}

// Prepare runs each job once, alone, which also warms the gateway up.
func Prepare(t *testing.T, w *World, address harness.Address, pid int) *Run {
	r := &Run{t: t, world: w, address: address, pid: pid, silent: map[*socket]time.Time{}}
	for _, sql := range setUp {
		r.alone(sql, func(a *attempt) error { _, err := a.cells(sql); return err })
	}
	for _, j := range w.jobs {
		r.alone(j.name, j.run)
	}
	return r
}

func (r *Run) alone(name string, work func(*attempt) error) {
	c, err := connect(r.address)
	harness.Must(r.t, err)
	defer c.close()
	if err := newAttempt(c, rand.New(rand.NewPCG(0, 0)), noFault).run(work); err != nil && !errors.Is(err, errNothingToDo) {
		r.t.Fatalf("%s, alone: %v", name, err)
	}
}

// Load runs the clients for as long as -length says, and fails the test for each violation.
func (r *Run) Load(clients uint64) Outcome {
	r.outcome = Outcome{Checked: map[string]int{}, Explained: map[string]int{}, Faults: map[string]int{}}
	ctx, stop := context.WithTimeout(r.t.Context(), *length)
	defer stop()
	var running sync.WaitGroup
	defer running.Wait() // also if a restart fails
	for number := range clients {
		running.Go(func() { r.client(ctx, rand.New(rand.NewPCG(1, number))) })
	}
	running.Go(func() {
		for pause(ctx, fileEvery) {
			if err := r.world.addFile(); err != nil {
				r.t.Error(err)
			}
		}
	})
	running.Go(func() { r.killWorkers(ctx) })
	for pause(ctx, min(restartEvery, *length*2/5)) {
		r.world.restartPostgres()
	}
	running.Wait()
	r.hangUpOnSilent()
	if failed, killed := r.outcome.Explained["Internal after "+workerKill], r.outcome.Faults[workerKill]; failed > killed || killed == 0 {
		r.t.Errorf("%d killed workers failed %d jobs", killed, failed)
	}

	for _, table := range []string{lakeLedger, postgresLedger} {
		r.alone("audit", func(a *attempt) error { return r.world.auditLedger(a, table) })
	}
	for _, j := range r.world.jobs {
		r.alone(j.name, j.run)
	}
	if len(r.times) == 0 {
		r.t.Fatal("no job finished")
	}
	slices.Sort(r.times)
	r.outcome.MedianSeconds = r.times[len(r.times)/2].Seconds()
	r.outcome.Faults["PostgreSQL restart"] = int(r.world.restarts.Load() / 2)
	r.t.Logf("%+v", r.outcome)
	return r.outcome
}

const workerKill = "worker kill"

func (r *Run) killWorkers(ctx context.Context) {
	for random := rand.New(rand.NewPCG(2, 0)); pause(ctx, killEvery); {
		if workers := harness.Workers(r.pid); len(workers) > 0 && workers[random.IntN(len(workers))].Kill() == nil {
			r.mu.Lock()
			r.outcome.Faults[workerKill]++
			r.mu.Unlock()
		}
	}
}

func pause(ctx context.Context, wait time.Duration) (goOn bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

// hangUpOnSilent closes the sockets that the gateway has had no time to give up
// on. The older ones stay open, and count as leaks if it still holds them.
func (r *Run) hangUpOnSilent() {
	for s, since := range r.silent {
		if r.t.Cleanup(s.cut); time.Since(since) < noticeTime {
			s.cut()
		}
	}
}

// client keeps one connection until it breaks it.
func (r *Run) client(ctx context.Context, random *rand.Rand) {
	for ctx.Err() == nil {
		c, err := connect(r.address)
		if err != nil {
			r.t.Error(err)
			return
		}
		for usable := true; usable && ctx.Err() == nil; {
			j := r.world.pickJob(random)
			a := newAttempt(c, random, r.pickFault(j, random))
			wasDown, started := r.world.watchPostgres(), time.Now()
			err := a.run(j.run)
			r.judge(j, a, err, j.postgres && wasDown(), time.Since(started))
			usable = !a.struck.Load() || a.fault != cut && a.fault != silence
		}
		c.close()
	}
}

// pickFault rations silence, which holds one of the user's slots until it is
// noticed, and keeps it for results that the server cannot send at once.
func (r *Run) pickFault(j job, random *rand.Rand) fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains([]string{"scan", "computed scan", "join", "pg scan"}, j.name) && time.Now().After(r.nextSilence) {
		r.nextSilence = time.Now().Add(silenceEvery)
		return silence
	}
	faults := [20]fault{cancelCall, cancelCall, cancelRequest, stall, stall, cut}
	return faults[random.IntN(len(faults))]
}

func (r *Run) judge(j job, a *attempt, err error, postgresWasDown bool, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	struck := noFault
	if a.struck.Load() {
		struck = a.fault
		r.outcome.Faults[string(struck)]++
	}
	if struck == silence {
		r.silent[a.socket] = time.Now()
	}
	switch cause := explain(err, struck, postgresWasDown); {
	case errors.Is(err, errNothingToDo):
	case err == nil:
		if r.outcome.Checked[j.name]++; struck == noFault {
			r.times = append(r.times, took)
		}
	case cause != "":
		r.outcome.Explained[fmt.Sprintf("%s after %s", status.Code(err), cause)]++
	default:
		if r.outcome.Violations++; r.outcome.Violations <= mostViolations {
			r.t.Errorf("%s, after %s with fault %q: %v", j.name, took.Round(time.Millisecond), struck, err)
		}
	}
}

// explain names the fault that may give this error, if there was one.
// A wrong result has no code, and a deadlock ends in DeadlineExceeded.
func explain(err error, struck fault, postgresWasDown bool) string {
	switch code := status.Code(err); {
	case code == codes.Internal && strings.Contains(err.Error(), "ended abruptly (signal: killed)"):
		return workerKill
	case code == codes.Canceled && (struck == cancelCall || struck == cancelRequest),
		code == codes.Unavailable && (struck == cut || struck == silence):
		return string(struck)
	case postgresWasDown && (code == codes.Unavailable || code == codes.FailedPrecondition):
		return "PostgreSQL restart"
	}
	return ""
}
