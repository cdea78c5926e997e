package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

const (
	// cancelGrace is how long a worker may ignore a cancel.
	cancelGrace = time.Second
	// cancelEvery repeats a cancel, which may have overtaken its request.
	cancelEvery = 20 * time.Millisecond
)

// call sends a request, and gives each batch of the answer to use. If the process does
// not complete the answer, it is killed, so nothing of the request is left running.
func (p *process) call(ctx context.Context, request wire.Request, answer *wire.Receiver, use func(arrow.RecordBatch)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	request.Number = cmp.Or(request.Number, p.requests.Add(1))
	answered, relayed := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(relayed)
		p.cancel(request.Number, answered, context.Cause(ctx))
	})
	err := p.converse(request, answer, use)
	if err != nil {
		err = p.explain(err)
	}
	if close(answered); !unwatch() {
		<-relayed
	}
	if answer.Reply.Harmed {
		p.spent.Store(true)
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (p *process) converse(request wire.Request, answer *wire.Receiver, use func(arrow.RecordBatch)) (err error) {
	lane, err := p.link.Dial()
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			lane.Close()
		} else {
			p.link.Keep(lane)
		}
	}()
	defer pushdown.Recover(&err)
	if err := lane.Send(&request); err != nil {
		return err
	}
	for answer.Lane, answer.Shared = lane, p.memory.Peers(); ; {
		rows, err := answer.Next()
		if rows == nil {
			return err
		}
		use(rows)
	}
}

// explain ends the process after a broken conversation, and returns the cause.
func (p *process) explain(broken error) error {
	if isHangUp(broken) {
		_ = p.command.Process.Kill() // as in attend
	} else {
		p.kill(broken)
	}
	<-p.exited
	return *p.doom.Load()
}

func (p *process) cancel(request uint64, answered <-chan struct{}, cause error) {
	for deadline := time.Now().Add(cancelGrace); time.Now().Before(deadline); {
		_ = p.link.Tell(wire.Cancel, request) // if it cannot hear, it is killed
		select {
		case <-answered:
			return
		case <-time.After(cancelEvery):
		}
	}
	p.kill(cause)
}

// ask makes a call that has no batches.
func (p *process) ask(ctx context.Context, request wire.Request) (wire.Reply, error) {
	var answer wire.Receiver
	if err := p.call(ctx, request, &answer, func(arrow.RecordBatch) {}); err != nil {
		return wire.Reply{}, err
	}
	return answer.Reply, errorOf(answer.Reply.Failure)
}

func errorOf(failure *wire.Failure) error {
	if failure == nil {
		return nil
	}
	return pushdown.Relayed(failure.Code, failure.Text, failure.Redacted)
}

func isHangUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, syscall.EPIPE, syscall.ECONNRESET, net.ErrClosed}, func(kind error) bool { return errors.Is(err, kind) })
}
