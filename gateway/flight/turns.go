package flight

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/app"
	"flightgate/internal/limits"
	"flightgate/internal/query/result"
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
	// stallTime is how long a queue may send nothing before all its endpoints
	// start. Its client may be waiting on a later one, or its source is slow.
	stallTime = 250 * time.Millisecond
)

type queueKey struct {
	connection *inFlight
	query      limits.ID
}

// queue holds the open endpoints of one query on one connection.
type queue struct {
	open     []*turn // by index
	lastSent atomic.Int64
}

type turn struct {
	index int
	moved chan struct{} // signals that an earlier endpoint has ended
}

// endpointQueues is all the queues of a server.
type endpointQueues struct {
	mu    sync.Mutex
	byKey map[queueKey]*queue
}

// turnSink waits for its turn once the schema is sent.
type turnSink struct {
	app.WireSink
	ctx    context.Context
	queues *endpointQueues
	queue  *queue
	turn   *turn
}

// join puts an endpoint in its queue, until leave is called.
func (q *endpointQueues) join(ctx context.Context, ticket app.Ticket, sink app.WireSink) (_ result.Sink, leave func()) {
	key, own := queueKey{inFlightOf(ctx), ticket.Query}, &turn{ticket.Index, make(chan struct{}, 1)}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byKey == nil {
		q.byKey = map[queueKey]*queue{}
	}
	joined := q.byKey[key]
	if joined == nil {
		joined = &queue{}
		joined.lastSent.Store(time.Now().UnixNano())
		q.byKey[key] = joined
	}
	after, _ := slices.BinarySearchFunc(joined.open, ticket.Index+1, func(t *turn, index int) int { return t.index - index })
	joined.open = slices.Insert(joined.open, after, own)
	return &turnSink{sink, ctx, q, joined, own}, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if joined.open = slices.DeleteFunc(joined.open, func(t *turn) bool { return t == own }); len(joined.open) == 0 {
			delete(q.byKey, key)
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
	if err := s.WireSink.Start(schema); err != nil || s.turn.index < turnsAtOnce {
		return err
	}
	for wait := arrivalTime; ; {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-s.turn.moved:
		case <-time.After(wait):
		}
		if wait = stallTime - time.Since(time.Unix(0, s.queue.lastSent.Load())); wait <= 0 || s.isDue() {
			return nil
		}
	}
}

func (s *turnSink) isDue() bool {
	s.queues.mu.Lock()
	defer s.queues.mu.Unlock()
	return slices.Index(s.queue.open, s.turn) < turnsAtOnce
}

func (s *turnSink) Write(batch arrow.RecordBatch) error {
	defer func() { s.queue.lastSent.Store(time.Now().UnixNano()) }()
	return s.WireSink.Write(batch)
}
