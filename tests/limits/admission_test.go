package limits

import (
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/tests/harness"
)

func TestAFullQueueHoldsUpOnlyItsUser(t *testing.T) {
	s := serve(t, "concurrent_queries: 1, queued_queries: 1")
	ann := s.dial("ann")
	stalled := ann.Stall(endlessRows)
	queued := ann.inBackground("SELECT 'queued'")
	ann.await("queued", "SELECT")
	ann.wantRefusal("SELECT 2", codes.ResourceExhausted, "queued_queries")
	s.dial("bob").Want("SELECT 3", "3")
	if running, waiting := s.metric("flightgate_queries_running"), s.metric("flightgate_queries_queued"); running != 1 || waiting != 1 {
		t.Errorf("counted %v running and %v queued", running, waiting)
	}
	ann.Query("CALL cancel_query('" + ann.await("running", "FROM range") + "')")
	harness.Must(t, <-queued)
	_, err := harness.Drain(stalled...)
	harness.WantStatus(t, err, codes.Canceled, "was cancelled")
}

func TestQueueTimeAndReload(t *testing.T) {
	s := serve(t, "concurrent_queries: 1, queue_time: 50ms")
	ann := s.dial("ann")
	ann.Stall(endlessRows)
	ann.wantRefusal("SELECT 1", codes.ResourceExhausted, "queue_time")
	s.reload("concurrent_queries: 1")
	queued := ann.inBackground("SELECT 1")
	ann.await("queued", "SELECT")
	s.reload("concurrent_queries: 2")
	harness.Must(t, <-queued)
}

func TestStalledStreamsHoldUpNoOther(t *testing.T) {
	c := serve(t, "memory: 512MiB, queue_time: 1s").dial("ann") // which gives streams two turns
	c.Query("CREATE TABLE events AS SELECT 600000 AS pause")
	for _, name := range []string{"first", "second", "third"} {
		c.Query("CREATE STREAM " + name + " INTO stalled AS FROM events WHERE sleep_ms(pause) IS NULL")
	}
	c.Query("CREATE TABLE copied AS FROM events LIMIT 0")
	c.Query("CREATE STREAM free INTO copied AS FROM events")
	harness.Eventually(t, "the last stream has written", func() bool { return len(c.Query("FROM copied").Rows()) == 1 })
}

func TestMixedClientsAllSucceed(t *testing.T) {
	for _, yaml := range []string{"", "limits: {concurrent_queries: 1}"} {
		s := serveFile(t, yaml)
		s.dial("").createParts()
		var clients sync.WaitGroup
		for i := range 64 {
			c, want := s.dial(""), []int64{800000, 1, 100000, 8}[i%4]
			sql := []string{"FROM parts", "SELECT 1", "FROM parts WHERE p = 1 ORDER BY i DESC", "SELECT p, count(*) FROM parts GROUP BY p"}[i%4]
			clients.Go(func() {
				readers, err := c.Open(c.Execute(c.Ctx, sql))
				if rows, failure := harness.Drain(readers...); err != nil || failure != nil || rows != want {
					t.Errorf("%s: %d rows, %v, %v", sql, rows, err, failure)
				}
			})
		}
		clients.Wait()
	}
}

func TestQueryTime(t *testing.T) {
	s := serve(t, "query_time: 200ms")
	ann := s.dial("ann")
	for _, sql := range []string{endlessWork, "EXPLAIN ANALYZE " + endlessWork, "CREATE TABLE late AS " + endlessWork} {
		ann.wantRefusal(sql, codes.DeadlineExceeded, "query_time")
	}
	s.reload("")
	ann.Want("SHOW TABLES")
}

func TestWaitingAndFollowingAreNotQueryTime(t *testing.T) {
	s := serve(t, "")
	ann := s.dial("ann")
	ann.Query("CREATE TABLE events AS SELECT 1 AS id")
	ann.Query("CREATE STREAM news AS FROM events")
	ann.Query("CREATE STREAM other AS FROM events")
	s.reload("query_time: 1s, follows: 1, concurrent_queries: 1")
	following := ann.Stall("SELECT id FROM follow('news') LIMIT 2")
	ann.wantRefusal("FROM follow('other')", codes.ResourceExhausted, "follows")
	slow := ann.Stall("FROM range(2000000)")
	time.Sleep(1200 * time.Millisecond)
	if rows, err := harness.Drain(slow...); err != nil || rows != 2000000 {
		t.Errorf("the slow client got %d rows, %v", rows, err)
	}
	ann.Query("INSERT INTO events VALUES (2)")
	var followed harness.Result
	for following[0].Next() {
		followed.Add(following[0].RecordBatch())
	}
	harness.Must(t, following[0].Err())
	followed.Want(t, "1", "2")
}

func TestAStalledClientIsCutOff(t *testing.T) {
	s := serve(t, "stream_idle: 300ms, concurrent_queries: 1")
	ann := s.dial("ann")
	stalled := ann.Stall(endlessRows)
	ann.Want("SELECT 1", "1") // gets the slot
	_, err := harness.Drain(stalled...)
	harness.WantStatus(t, err, codes.DeadlineExceeded, "limits.stream_idle")

	command, err := anypb.New(&pb.CommandStatementIngest{Table: "half", TableDefinitionOptions: &pb.CommandStatementIngest_TableDefinitionOptions{
		IfNotExist: pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE,
	}})
	harness.Must(t, err)
	encoded, err := proto.Marshal(command)
	harness.Must(t, err)
	put, err := ann.Flight().DoPut(ann.Ctx)
	harness.Must(t, err)
	schema := ipc.GetSchemaPayload(arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil), memory.DefaultAllocator)
	harness.Must(t, put.Send(&flight.FlightData{FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: encoded}, DataHeader: schema.Meta().Bytes()}))
	_, err = put.Recv()
	harness.WantStatus(t, err, codes.DeadlineExceeded, "limits.stream_idle")
	ann.Want("SHOW TABLES")
}

func TestEndpointsNotYetReachedAreNotIdle(t *testing.T) {
	s := serve(t, "stream_idle: 1s")
	ann := s.dial("ann")
	ann.createParts()
	readers := ann.Stall("FROM parts")
	if len(readers) != 8 {
		t.Fatalf("got %d endpoints", len(readers))
	}
	for i := range readers {
		time.Sleep(180 * time.Millisecond)
		if rows, err := harness.Drain(readers[i]); err != nil || rows != 100000 {
			t.Errorf("endpoint %d gave %d rows, %v", i, rows, err)
		}
	}
}
