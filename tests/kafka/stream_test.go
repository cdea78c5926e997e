package kafka_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc/codes"

	"flightgate/kafka"
	"flightgate/tests/harness"
)

const skipping = "WITH (on_data_loss = 'skip')"

func (c client) createStream(name, with string) {
	c.t.Helper()
	c.rows(fmt.Sprintf(`CREATE STREAM %s %s AS SELECT value, partition, "offset" FROM $t`, name, with))
}

// begin returns how to read the next batch.
func (c client) begin(stream string) (id any, from string) {
	c.t.Helper()
	begun := c.rows("CALL begin_batch('" + stream + "')")
	if len(begun) != 1 {
		c.t.Fatalf("begin_batch gave %v", begun)
	}
	return begun[0][0], fmt.Sprintf("read_batch('%s', %v)", stream, begun[0][0])
}

func (c client) commit(stream string, id any) {
	c.t.Helper()
	c.rows(fmt.Sprintf("CALL commit_batch('%s', %v)", stream, id))
}

func (c client) expectBatch(stream, want string) {
	c.t.Helper()
	id, from := c.begin(stream)
	c.expectValues(from, want)
	c.commit(stream, id)
}

func (o *topic) growTo(partitions int) {
	_, err := o.admin.UpdatePartitions(o.t.Context(), partitions, o.name)
	harness.Must(o.t, err)
	o.awaitPartitions(partitions)
}

func TestMicroBatches(t *testing.T) {
	o := newTopic(t, 2)
	o.send(0, "a", "b")
	o.send(1, "c")
	c := o.serve(kafka.Options{})
	c.createStream("s", "")
	c.createStream("late", "WITH (start = 'latest')")
	_, from := c.begin("s")
	o.send(0, "d")
	c.expectValues(from+` WHERE partition = 0 AND "offset" > 0`, "b")
	c.expectBatch("s", "a b c")
	o.growTo(3)
	o.send(2, "e")
	c.expectBatch("s", "d e")
	c.expectBatch("late", "d e")
	c.expect("CALL begin_batch('s')", "")
}

func TestRations(t *testing.T) {
	o := newTopic(t, 3)
	o.send(0, "a1", "a2", "a3", "a4")
	o.send(1, "b1")
	o.send(2, "c1", "c2", "c3")
	c := o.serve(kafka.Options{})
	c.createStream("s", "WITH (max_rows = 5)")
	c.expectBatch("s", "a1 a2 b1 c1 c2")
	c.expectBatch("s", "a3 a4 c3")
	c.expectError("CREATE STREAM f WITH (max_files = 1) AS SELECT * FROM $t", codes.InvalidArgument, "use max_rows")
}

func TestBatchesOfTransactions(t *testing.T) {
	o := newTopic(t, 1)
	c, begin := o.serve(kafka.Options{}), o.transactions("")
	c.createStream("s", "WITH (max_rows = 2)")
	end := begin("x", "x", "x")
	c.expect("CALL begin_batch('s')", "")
	end(kgo.TryAbort)
	begin("a", "b")(kgo.TryCommit)
	for _, want := range []string{"", "", "a b", ""} {
		c.expectBatch("s", want)
	}
	c.expect("CALL begin_batch('s')", "")
}

func TestRetention(t *testing.T) {
	o := newTopic(t, 1)
	o.send(0, "gone before the stream", "a", "b", "c")
	o.deleteBefore(1)
	c := o.serve(kafka.Options{})
	c.createStream("strict", "")
	c.createStream("lax", skipping)
	c.createStream("rationed", "WITH (on_data_loss = 'skip', max_rows = 1)")
	_, from := c.begin("strict")
	c.expectValues(from, "a b c")
	c.begin("lax")
	o.deleteBefore(3)
	c.expectError("SELECT * FROM "+from, codes.DataLoss, "offsets 1 to 2 were deleted")
	c.expectError("SELECT * FROM "+from+" WHERE partition = 0", codes.DataLoss, "on_data_loss = 'skip'")
	c.expectBatch("lax", "c")
	c.expectBatch("rationed", "c")
	c.expectStatus("strict", "failing 3 0", "offsets 1 to 2 were deleted")
	c.rows("ALTER STREAM strict SET (on_data_loss = 'skip')")
	c.expectValues(from, "c")
	c.expectBatch("strict", "c")
	for _, name := range []string{"strict", "lax", "rationed"} {
		c.expectStatus(name, "idle 0 2", "offsets 1 to 2 were deleted")
	}
}

func TestATopicCreatedAgain(t *testing.T) {
	o := newTopic(t, 2)
	o.send(0, "a", "b")
	o.send(1, "c")
	c := o.serve(kafka.Options{})
	for name, with := range map[string]string{"strict": "", "lax": skipping, "followed": skipping} {
		c.createStream(name, with)
		c.expectBatch(name, "a b c")
	}
	following := c.follow("followed")
	o.send(0, "d")
	following.expectEpochs("d")
	o.delete()
	o.create(1)
	o.send(0, "x", "y", "z")
	c.expectError("CALL begin_batch('strict')", codes.DataLoss, "topic $t was deleted")
	c.expectBatch("lax", "x y z")
	c.expect("CALL begin_batch('lax')", "")
	following.expectEpochs("x y z")
}

type follower struct {
	client
	reader *flight.Reader
	cancel context.CancelFunc
}

func (c client) follow(stream string) follower {
	ctx, cancel := context.WithTimeout(c.t.Context(), 30*time.Second)
	c.t.Cleanup(cancel)
	c.rows("ALTER STREAM " + stream + " SET (interval = '50ms')")
	return follower{c, c.Client().WithContext(ctx).Stall("SELECT decode(value), _epoch FROM follow('" + stream + "')")[0], cancel}
}

// expectEpochs reads these values in any order, up to the close of the last one's epoch.
func (f follower) expectEpochs(want string) (epoch string) {
	f.t.Helper()
	var values []string
	for len(values) < len(strings.Fields(want)) || string(f.reader.LatestAppMetadata()) != `{"epoch":`+epoch+`}` {
		if !f.reader.Next() {
			f.t.Fatalf("follow ended after %q: %v", values, f.reader.Err())
		}
		batch := f.reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			values, epoch = append(values, strings.Clone(batch.Column(0).ValueStr(row))), batch.Column(1).ValueStr(row)
		}
	}
	if slices.Sort(values); strings.Join(values, " ") != want {
		f.t.Fatalf("follow gave %q, want %q", values, want)
	}
	return epoch
}

func TestFollowAndReconnect(t *testing.T) {
	o := newTopic(t, 2)
	o.send(0, "a")
	c, begin := o.serve(kafka.Options{}), o.transactions("")
	c.createStream("s", "")
	first := c.follow("s")
	o.send(1, "b")
	c.commit("s", first.expectEpochs("a b"))
	begin("x")(kgo.TryAbort)
	begin("c")(kgo.TryCommit)
	unacknowledged := first.expectEpochs("c")
	first.cancel()

	o.send(1, "d")
	second := c.follow("s")
	if again := second.expectEpochs("c"); again != unacknowledged {
		t.Errorf("epoch %s came again as %s", unacknowledged, again)
	}
	second.expectEpochs("d")
	o.growTo(3)
	o.send(2, "e")
	c.commit("s", second.expectEpochs("e"))
	second.cancel()
	o.send(0, "f")
	c.expectBatch("s", "f")
}

func TestFollowAfterRetention(t *testing.T) {
	o := newTopic(t, 1)
	c := o.serve(kafka.Options{})
	c.createStream("strict", "")
	c.createStream("lax", skipping)
	o.send(0, "a", "b")
	o.deleteBefore(1)
	c.follow("lax").expectEpochs("b")
	c.expectStatus("lax", "followed 2 1", "offsets 0 to 0 were deleted")
	c.follow("strict").expectEnd(codes.DataLoss, "offsets 0 to 0 were deleted")
}
