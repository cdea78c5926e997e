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
	screens  []pushdown.Screen
	output   *wire.Sender
	planned  map[int]int
}

// Planned reaches the server with whichever comes first, a scan or a batch of the result.
func (i *inputs) Planned(scans map[int]int) {
	i.planned = scans
	i.output.Announce(scans)
}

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
		worker: i.worker, ctx: ctx, screen: i.screens[input], unwatch: context.AfterFunc(ctx, lane.Interrupt),
		rows: wire.Receiver{Lane: lane, Shared: i.memory.Peers(), Schema: i.declared[input].Schema},
	}, nil
}

type scan struct {
	*worker
	ctx     context.Context
	rows    wire.Receiver
	chore   *chore
	screen  pushdown.Screen
	unwatch func() bool
	ended   bool
}

// Next gives io.EOF only if the server said that the part is complete.
func (s *scan) Next() (arrow.RecordBatch, error) {
	for {
		if s.chore != nil {
			if batch := s.chore.next(); batch != nil {
				return batch, nil
			} else if err := s.endChore(s.ctx.Err() != nil); err != nil {
				return nil, lost(err)
			}
		}
		switch batch, err := s.rows.Next(); {
		case err != nil:
			return nil, lost(err)
		case batch != nil:
			return batch, nil
		case s.rows.Chore != nil:
			s.chore, s.rows.Chore = s.beginChore(s.ctx, *s.rows.Chore, s.rows.Schema, s.screen), nil
			continue
		}
		if s.ended = true; s.rows.Reply.Failure != nil {
			return nil, s.rows.Reply.Failure
		}
		return nil, io.EOF
	}
}

func lost(err error) error {
	return pushdown.Errorf(pushdown.Internal, "a worker process lost a scan: %s", pushdown.Public(err.Error()))
}

func (s *scan) endChore(abandoned bool) error {
	report := s.chore.end()
	s.chore = nil
	return s.rows.Lane.Send(wire.Outcome{Report: report, Abandoned: abandoned})
}

func (s *scan) Close() error {
	if s.chore != nil {
		_ = s.endChore(true) // only for its metrics
	}
	if s.unwatch() && s.ended {
		s.link.Keep(s.rows.Lane)
	} else {
		s.rows.Lane.Close()
	}
	return nil
}
