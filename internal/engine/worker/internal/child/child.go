// Package child is the program that a worker runs.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/parquet"
	"flightgate/internal/engine"
	"flightgate/internal/engine/duck"
	"flightgate/internal/engine/worker/internal/shared"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

// The descriptors that a worker inherits.
const (
	linkFD = 3 + iota
	memoryFD
)

type worker struct {
	link     *wire.Link
	memory   *shared.Memory
	settings atomic.Pointer[wire.Settings]
	running  sync.Map // of context.CancelFunc, by request
	trimming sync.Mutex

	chores    parquet.Chores
	binder    duck.Binder
	executors map[engine.Threads]func() (*duck.Executor, error)
}

// Main serves until the server is gone, and never returns.
func Main() {
	// A supervisor signals the whole service, and the server then lets its queries end.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	// Linux has these. A worker is the first to go when the machine runs out of memory.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	_ = os.WriteFile("/proc/self/comm", []byte("flightgate-work"), 0)
	w := &worker{chores: parquet.NewChores(), executors: map[engine.Threads]func() (*duck.Executor, error){}}
	for _, threads := range []engine.Threads{engine.OneThread, engine.AllThreads} {
		w.executors[threads] = sync.OnceValues(func() (*duck.Executor, error) {
			settings, count := w.settings.Load(), 1
			if threads == engine.AllThreads {
				count = settings.Threads
			}
			return duck.NewExecutor(settings.SpillDir(threads), settings.Allowance, count)
		})
	}
	fmt.Fprintln(os.Stderr, w.listen())
	if settings := w.settings.Load(); settings != nil {
		for threads := range w.executors {
			// Renamed, it gets no more files from a query that still runs.
			if dir := settings.SpillDir(threads); os.Rename(dir, dir+"-ended") == nil {
				_ = os.RemoveAll(dir + "-ended") // the next start removes what is left
			}
		}
	}
	syscall.Exit(1)
}

func (w *worker) listen() (err error) {
	if w.memory, err = shared.Join(os.NewFile(memoryFD, "memory")); err != nil {
		return err
	}
	if w.link, err = wire.NewLink(os.NewFile(linkFD, "link"), true); err != nil {
		return err
	}
	return w.link.Listen(w.serve, w.hear)
}

func (w *worker) hear(note wire.Note, number uint64) {
	if note == wire.Trim && w.trimming.TryLock() {
		go func() {
			defer w.trimming.Unlock()
			duck.Trim()
			debug.FreeOSMemory()
		}()
	} else if cancel, ok := w.running.Load(number); ok && note == wire.Cancel {
		cancel.(context.CancelFunc)()
	}
}

func (w *worker) serve(lane *wire.Lane) {
	for {
		var request wire.Request
		if lane.Receive(&request) != nil || w.answer(lane, request) != nil {
			return
		}
	}
}

func (w *worker) answer(lane *wire.Lane, request wire.Request) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	w.running.Store(request.Number, cancel)
	defer w.running.Delete(request.Number)
	query := request.Query.Decoded()
	output := wire.NewSender(lane, &w.memory.Arena, nil, query.Schema)
	defer output.Release()
	reply, err := pushdown.Recovering(func() (wire.Reply, error) {
		switch request.Operation {
		case wire.Start:
			w.settings.Store(&request.Settings)
			return wire.Reply{}, nil
		case wire.ListFunctions, wire.ListAggregates, wire.Run, wire.Usage, wire.Resize:
			return w.execute(ctx, request, query, output)
		}
		return w.bind(ctx, request)
	})
	if kept, ok := errors.AsType[*wire.Failure](err); ok {
		reply.Failure = kept
	} else if err != nil {
		reply.Failure = &wire.Failure{Code: pushdown.CodeOf(err), Text: err.Error(), Redacted: pushdown.Redact(err)}
		reply.Harmed = reply.Failure.Code == pushdown.Internal // after which DuckDB may be unusable
	}
	return output.Finish(reply)
}

func (w *worker) bind(ctx context.Context, request wire.Request) (reply wire.Reply, err error) {
	var text string
	switch request.Operation {
	case wire.Parse:
		text, err = w.binder.Parse(ctx, request.Text)
	case wire.Print:
		text, err = w.binder.Print(ctx, request.Text)
	case wire.SyntaxError:
		err = w.binder.SyntaxError(ctx, request.Text)
	case wire.Regularize:
		if text, err = w.binder.Regularize(ctx, request.Scope.Decoded(), request.Text); isFoldedLarge(text, request.Bytes) {
			text = ""
		}
	case wire.TimeZone:
		text, err = w.binder.TimeZone(ctx, request.Text)
	case wire.TypeOf:
		reply.Type, err = w.binder.TypeOf(ctx, request.Text, request.Types)
	case wire.Describe:
		var shape engine.Shape
		shape, err = w.binder.Describe(ctx, request.Scope.Decoded(), request.Text)
		reply.Columns, reply.Parameters = shape.Columns, shape.Parameters
	}
	reply.Texts = []string{text}
	return reply, err
}

func (w *worker) execute(ctx context.Context, request wire.Request, query engine.Query, output *wire.Sender) (reply wire.Reply, err error) {
	executor, err := w.executors[request.Threads]()
	if err != nil {
		return reply, err
	}
	switch request.Operation {
	case wire.ListFunctions:
		reply.Texts, err = executor.Functions()
	case wire.ListAggregates:
		reply.Texts, err = executor.Aggregates()
	case wire.Usage:
		reply.Usage, err = executor.Usage()
	case wire.Resize:
		err = executor.Resize(request.Bytes)
		duck.Trim()
	default:
		inputs := &inputs{worker: w, request: request.Number, declared: query.Inputs, screens: screensOf(ctx, w.executors[engine.OneThread], query), output: output}
		err = executor.Run(ctx, query, inputs, output, w.memory.Allocator(memory.DefaultAllocator))
		reply.Profile = query.Profile
	}
	return reply, err
}

// isFoldedLarge does not count indentation, up to the length that the gateway parses. DuckDB
// indents a CASE to where it starts, so a line of them grows with the square of their number.
func isFoldedLarge(regular string, most int64) bool {
	const mostIndented = 4 << 20
	var bytes int64
	for line := range strings.Lines(regular) {
		bytes += int64(len(strings.TrimLeft(line, " ")))
	}
	return bytes > most || int64(len(regular)) > max(most, mostIndented)
}
