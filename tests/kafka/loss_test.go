package kafka_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/grpc/codes"

	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func topicOn(t *testing.T, broker *services.Broker, partitions int32) *topic {
	o := &topic{t: t, name: strings.ToLower(t.Name()), broker: broker, native: conformance.NewNative(t)}
	o.admin = kadm.NewClient(o.client())
	o.create(partitions)
	return o
}

// fakeTopic is on three of franz-go's brokers, which hand partitions to each other.
func fakeTopic(t *testing.T, partitions int32) (*topic, *kfake.Cluster) {
	cluster, err := kfake.NewCluster()
	harness.Must(t, err)
	t.Cleanup(cluster.Close)
	address := cluster.ListenAddrs()[0]
	return topicOn(t, &services.Broker{Address: address, URL: "kafka://" + address}, partitions), cluster
}

// expectStatus compares a stream's state, backlog and skipped, and looks in its last_error.
func (c client) expectStatus(stream, want, reason string) {
	c.t.Helper()
	for _, row := range c.rows("SHOW STREAMS") {
		if fmt.Sprint(row[0]) != stream {
			continue
		}
		if got := fmt.Sprintf("%v %v %v", row[3], row[6], row[11]); got != want || !strings.Contains(fmt.Sprint(row[7]), reason) {
			c.t.Errorf("stream %s is %q with %v, want %q with %q", stream, got, row[7], want, reason)
		}
		return
	}
	c.t.Errorf("there is no stream %s", stream)
}

func (f follower) expectEnd(code codes.Code, text string) {
	f.t.Helper()
	for f.reader.Next() {
		if f.reader.RecordBatch().NumRows() > 0 {
			f.t.Fatal("rows came after a loss")
		}
	}
	harness.WantStatus(f.t, f.reader.Err(), code, text)
}

func TestALogCutBackAndGrownAgain(t *testing.T) {
	t.Parallel()
	o := topicOn(t, services.OwnKafka(t), 2)
	c := o.serve(kafka.Options{})
	o.send(1, "p")
	o.send(0, "a", "b", "c", "d", "e")
	kept := o.broker.LogBytes(o.name)
	c.createStream("behind", "")
	c.expectBatch("behind", "a b c d e p")
	o.send(0, "f", "g", "h", "i", "j")
	const before, after = "a b c d e f g h i j p", "k l m n o q r s"
	for name, with := range map[string]string{"strict": "", "followed": "", "lax": skipping, "laxly_followed": skipping} {
		c.createStream(name, with)
		c.expectBatch(name, before)
	}
	c.createStream("open", "")
	_, batch := c.begin("open")
	source := open(t, o.broker.URL, kafka.Options{})
	defer func() { harness.Must(t, source.Close()) }()
	read := o.plan(source)

	o.broker.CrashLosing(o.name, kept)
	o.awaitPartitions(2)
	o.send(0, strings.Fields(after)...)

	const cut = "partition 0 has been cut back to offset 5 from offset 10"
	_, err := drain(read())
	expectCode(t, err, pushdown.DataLoss, cut)
	c.expectError("FROM "+batch, codes.DataLoss, cut)
	c.expectError("CALL begin_batch('strict')", codes.DataLoss, cut)
	c.expectStatus("strict", "failing <nil> 0", cut)
	c.follow("followed").expectEnd(codes.DataLoss, cut)
	c.expectBatch("behind", after)
	c.expectStatus("lax", "idle 8 0", cut)
	c.expectBatch("lax", after)
	c.follow("laxly_followed").expectEpochs(after)

	c.rows("ALTER STREAM strict SET (on_data_loss = 'skip')")
	c.expectBatch("strict", after)
	c.rows("ALTER STREAM open SET (on_data_loss = 'skip')")
	c.expectValues(batch, "a b c d e p")
	c.expectBatch("open", "a b c d e p")
	c.expectBatch("open", after)
	c.expectStatus("open", "idle 0 5", cut)
}

func TestANewLeaderWithEveryRecord(t *testing.T) {
	o, cluster := fakeTopic(t, 1)
	c := o.serve(kafka.Options{})
	c.createStream("batches", "")
	c.createStream("followed", "")
	following := c.follow("followed")
	source := open(t, o.broker.URL, kafka.Options{})
	defer func() { harness.Must(t, source.Close()) }()
	// Unlike Kafka's, these brokers know where an epoch ended only once a later one has a record.
	var electing sync.Mutex
	cluster.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.SleepControl(func() {
			electing.Lock()
			defer electing.Unlock()
		})
		return nil, nil, false
	})
	for round := range 4 {
		o.send(0, "before")
		read := o.plan(source)
		c.begin("batches")
		following.expectEpochs("before")
		electing.Lock()
		for range round { // so some leaders write nothing
			cluster.ShufflePartitionLeaders()
		}
		o.send(0, "after")
		electing.Unlock()
		expectRows(t, read(), int64(2*round+1))
		c.expectBatch("batches", "before")
		c.expectBatch("batches", "after")
		following.expectEpochs("after")
	}
}

// oneEntry is the log of a stream of a topic.
type oneEntry struct {
	pushdown.Log
	entries [][]byte
}

func (l *oneEntry) Entries() ([][]byte, error) { return l.entries, nil }

func (l *oneEntry) Replace(entries [][]byte) error {
	l.entries = entries
	return nil
}

func TestALogWithoutLeaderEpochsOpens(t *testing.T) {
	o := newTopic(t, 1)
	o.send(0, "a", "b", "c")
	details, err := o.admin.ListTopics(t.Context(), o.name)
	harness.Must(t, err)
	log := &oneEntry{entries: [][]byte{fmt.Appendf(nil, `{"version":1,"topicIds":["%s"],"partitions":1}`, uuid.UUID(details[o.name].ID))}}
	source := open(t, o.broker.URL, kafka.Options{})
	defer func() { harness.Must(t, source.Close()) }()
	table, err := source.Table(t.Context(), pushdown.TableName{Schema: "main", Table: o.name})
	harness.Must(t, err)
	stream, err := table.(pushdown.Streamer).OpenStream(t.Context(), pushdown.StreamOptions{Log: log, Reached: pushdown.Offset{"0": 2}})
	harness.Must(t, err)
	batch, err := stream.Between(t.Context(), pushdown.Offset{"0": 1}, pushdown.Offset{"0": 2})
	harness.Must(t, err)
	for split, err := range batch.Scan().Splits(t.Context(), pushdown.PlanOptions{}) {
		harness.Must(t, err)
		reader, err := table.Scan().Open(t.Context(), split, pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
		harness.Must(t, err)
		expectRows(t, reader, 1)
	}
	end, err := stream.Latest(t.Context())
	if harness.Must(t, err); end["0"] != 3 || !bytes.Contains(log.entries[0], []byte(`"epoch":0`)) {
		t.Errorf("the stream ends at %v, and its log is %s", end, log.entries[0])
	}
}

// forgetful has the proxy turn some of the broker's answers about partition 0 into
// UNKNOWN_TOPIC_OR_PARTITION. It returns what asks for that, around some work.
func (o *topic) forgetful(proxy *services.Proxy) func(lookups, fetches int64, work func()) {
	details, err := o.admin.ListTopics(o.t.Context(), o.name)
	harness.Must(o.t, err)
	id := details[o.name].ID
	var lookupsLeft, fetchesLeft atomic.Int64
	proxy.Edit(func(sent []byte) {
		// A topic's error code comes before its name, and a partition's after its number.
		if at := bytes.Index(sent, append([]byte{0, 0, byte(len(o.name) + 1)}, o.name+string(id[:])...)); at >= 0 && lookupsLeft.Add(-1) >= 0 {
			sent[at+1] = byte(kerr.UnknownTopicOrPartition.Code)
		}
		partition := slices.Concat(id[:], []byte{2, 0, 0, 0, 0, 0, 0})
		if at := bytes.Index(sent, partition); at >= 0 && fetchesLeft.Add(-1) >= 0 {
			sent[at+len(partition)-1] = byte(kerr.UnknownTopicOrPartition.Code)
		}
	})
	return func(lookups, fetches int64, work func()) {
		o.t.Helper()
		lookupsLeft.Store(lookups)
		fetchesLeft.Store(fetches)
		if work(); lookupsLeft.Load() > 0 || fetchesLeft.Load() > 0 {
			o.t.Errorf("%d lookups and %d fetches were still to fail", lookupsLeft.Load(), fetchesLeft.Load())
		}
	}
}

func TestATopicThatIsUnknownForAMoment(t *testing.T) {
	o := newTopic(t, 1)
	o.send(0, "a", "b")
	proxy := o.broker.Proxy()
	c, forgetting := o.serveFrom(proxy.URL, kafka.Options{}), o.forgetful(proxy)
	for name, with := range map[string]string{"strict": "", "lax": skipping} {
		c.createStream(name, with)
		forgetting(2, 0, func() { c.begin(name) })
		forgetting(2, 1, func() { c.expectBatch(name, "a b") })
		c.expectStatus(name, "idle 0 0", "")
	}
	forgetting(2, 1, func() { c.expectValues("$t", "a b") })
	following := c.follow("lax")
	o.send(0, "c")
	following.expectEpochs("c")
	forgetting(2, 1, func() {
		o.send(0, "d")
		following.expectEpochs("d")
	})
}

func TestATopicThatStaysDeleted(t *testing.T) {
	t.Parallel() // it waits for the topic to come back
	o := topicOn(t, services.Kafka(t), 1)
	o.send(0, "a", "b")
	c := o.serve(kafka.Options{})
	c.createStream("strict", "")
	c.createStream("lax", skipping)
	c.begin("lax")
	o.delete()
	harness.Within(t, time.Minute, "the broker has forgotten the topic", func() bool {
		topics, err := kadm.NewClient(o.client()).ListTopics(t.Context())
		return err == nil && !topics.Has(o.name)
	})
	c.expectError("CALL begin_batch('strict')", codes.DataLoss, "topic $t was deleted")
	c.expectStatus("strict", "failing <nil> 0", "was deleted")
	c.expectError("FROM read_batch('lax', 0)", codes.NotFound, "$t")
	c.expectStatus("lax", "failing <nil> 2", "has no topic")
	o.create(1)
	o.send(0, "x")
	c.expectBatch("lax", "")
	c.expectBatch("lax", "x")
	c.expectStatus("lax", "idle 0 2", "was deleted")
}
