package child

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

// inputs asks the server for the rows of one request.
type inputs struct {
	*worker
	request  uint64
	declared []engine.Input
	output   *wire.Sender
	planned  map[int]int
}

// Planned reaches the server with whichever comes first, a scan or a batch of the result.
func (i *inputs) Planned(scans map[int]int) { i.planned, i.output.Planned = scans, scans }

func (i *inputs) Open(ctx context.Context, input, part int) (pushdown.Reader, error) {
	lane, err := i.link.Dial()
	if err != nil {
		return nil, err
	}
	if err := lane.Send(&wire.Scan{Request: i.request, Input: input, Part: part, Planned: i.planned}); err != nil {
		lane.Close()
		return nil, err
	}
	return &scan{
		link: i.link, unwatch: context.AfterFunc(ctx, lane.Interrupt),
		rows: wire.Receiver{Lane: lane, Shared: i.memory.Peers(), Schema: i.declared[input].Schema},
	}, nil
}

type scan struct {
	link    *wire.Link
	rows    wire.Receiver
	unwatch func() bool
	ended   bool
}

// Next gives io.EOF only if the server said that the part is complete.
func (s *scan) Next() (arrow.RecordBatch, error) {
	batch, err := s.rows.Next()
	switch {
	case err != nil:
		return nil, pushdown.Errorf(pushdown.Internal, "a worker process lost a scan: %s", pushdown.Public(err.Error()))
	case batch != nil:
		return batch, nil
	}
	if s.ended = true; s.rows.Reply.Failure != nil {
		return nil, s.rows.Reply.Failure
	}
	return nil, io.EOF
}

func (s *scan) Close() error {
	if s.unwatch() && s.ended {
		s.link.Keep(s.rows.Lane)
	} else {
		s.rows.Lane.Close()
	}
	return nil
}
