package flight

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/app"
	"flightgate/internal/query/result"
)

type idleSink struct{}

func (idleSink) Start(*arrow.Schema) error     { return nil }
func (idleSink) Write(arrow.RecordBatch) error { return nil }
func (idleSink) SentBytes() int64              { return 0 }
func (idleSink) Mark([]byte) error             { return nil }

func TestEndpointsTakeTurnsByIndex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := context.WithValue(t.Context(), connectionWatcher{}, &connection{inFlight: newInFlight()})
		var all endpointQueues
		sinks, leaves, started := make([]result.Sink, 5), make([]func(), 5), make(chan int, 5)
		for _, index := range []int{4, 2, 0, 3, 1} {
			sinks[index], leaves[index] = all.join(ctx, app.Ticket{Query: 7, Index: index}, idleSink{})
			go func() {
				if sinks[index].Start(nil) == nil {
					started <- index
				}
			}()
		}
		expect := func(after time.Duration, want int) {
			t.Helper()
			time.Sleep(after)
			if synctest.Wait(); len(started) != want {
				t.Fatalf("%d endpoints have started, want %d", len(started), want)
			}
		}
		for range 4 { // while the first is sending, the later ones wait
			expect(stallTime/2, 2)
			_ = sinks[0].Write(nil)
		}
		leaves[0]()
		expect(0, 3)
		expect(stallTime, 5) // nothing was sent, so the client may want a later one
		for _, leave := range leaves[1:] {
			leave()
		}
		if len(all.byKey) != 0 {
			t.Error("the queue outlives its endpoints")
		}
	})
}
