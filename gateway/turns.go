package gateway

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query"
)

// ADBC and JDBC open all of a result's endpoints on one connection and then
// drain them in order. Starting them all would fill a reader and a flow-control
// window for each, so memory would grow with the table. Instead the endpoints
// that share a connection take turns, by index.
const (
	// turnsAtOnce is the endpoint being drained and the one after it.
	turnsAtOnce = 2
	// arrivalTime is enough for endpoints opened together to arrive.
	arrivalTime = 3 * time.Millisecond
	// patience is how long a line may send nothing before all its endpoints
	// start. Its client may be waiting on a later one, or its source is slow.
	patience = 250 * time.Millisecond
)

type lineKey struct {
	connection *ledger
	query      uint64
}

// line holds the open endpoints of one query on one connection.
type line struct {
	open     []*turn // by index
	lastSent atomic.Int64
}

type turn struct {
	index int
	moved chan struct{} // signals that an earlier endpoint has ended
}

// lines is all the lines of a server.
type lines struct {
	mu    sync.Mutex
	byKey map[lineKey]*line
}

// wireSink is a stream to a client.
type wireSink interface {
	query.Sink
	query.Marker
	sentBytes() int64
}

// turnSink waits for its turn once the schema is sent.
type turnSink struct {
	wireSink
	ctx   context.Context
	lines *lines
	line  *line
	turn  *turn
}

// join puts an endpoint in line, until leave is called.
func (l *lines) join(ctx context.Context, at place, sink wireSink) (_ query.Sink, leave func()) {
	key, own := lineKey{ledgerOf(ctx), at.query}, &turn{at.index, make(chan struct{}, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKey == nil {
		l.byKey = map[lineKey]*line{}
	}
	joined := l.byKey[key]
	if joined == nil {
		joined = &line{}
		joined.lastSent.Store(time.Now().UnixNano())
		l.byKey[key] = joined
	}
	after, _ := slices.BinarySearchFunc(joined.open, at.index+1, func(t *turn, index int) int { return t.index - index })
	joined.open = slices.Insert(joined.open, after, own)
	return &turnSink{sink, ctx, l, joined, own}, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if joined.open = slices.DeleteFunc(joined.open, func(t *turn) bool { return t == own }); len(joined.open) == 0 {
			delete(l.byKey, key)
		}
		joined.lastSent.Store(time.Now().UnixNano())
		for _, next := range joined.open[:min(turnsAtOnce, len(joined.open))] {
			select {
			case next.moved <- struct{}{}:
			default:
			}
		}
	}
}

func (s *turnSink) Start(schema *arrow.Schema) error {
	if err := s.wireSink.Start(schema); err != nil || s.turn.index < turnsAtOnce {
		return err
	}
	for wait := arrivalTime; ; {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-s.turn.moved:
		case <-time.After(wait):
		}
		if wait = patience - time.Since(time.Unix(0, s.line.lastSent.Load())); wait <= 0 || s.isDue() {
			return nil
		}
	}
}

func (s *turnSink) isDue() bool {
	s.lines.mu.Lock()
	defer s.lines.mu.Unlock()
	return slices.Index(s.line.open, s.turn) < turnsAtOnce
}

func (s *turnSink) Write(batch arrow.RecordBatch) error {
	defer func() { s.line.lastSent.Store(time.Now().UnixNano()) }()
	return s.wireSink.Write(batch)
}
