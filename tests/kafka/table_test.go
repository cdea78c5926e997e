package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc/codes"

	"flightgate/kafka"
	"flightgate/tests/harness"
)

const rawColumns = `(key BLOB, value BLOB, partition INTEGER, "offset" BIGINT, timestamp TIMESTAMPTZ, headers STRUCT(key VARCHAR, value BLOB)[])`

func blob(data []byte) string {
	if data == nil {
		return "NULL::BLOB"
	}
	return fmt.Sprintf("from_hex('%x')", data)
}

// fillRandomly gives the topic and a native table the same rows, in every codec and
// with times out of order.
func (o *topic) fillRandomly(random *rand.Rand) {
	bytes := func() []byte { return [][]byte{nil, {}, {0xff, 0}, fmt.Append(nil, random.Int())}[random.IntN(4)] }
	var rows []string
	for _, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		records := make([]*kgo.Record, 120)
		for i := range records {
			at := time.UnixMilli(int64(1000 + len(rows) + i + random.IntN(200)))
			records[i] = &kgo.Record{Partition: random.Int32N(3), Key: bytes(), Value: bytes(), Timestamp: at}
			for n := range random.IntN(3) {
				records[i].Headers = append(records[i].Headers, kgo.RecordHeader{Key: strings.Repeat("é", n), Value: bytes()})
			}
		}
		o.produce(o.client(kgo.ProducerBatchCompression(codec)), records...)
		for _, r := range records {
			var headers []string
			for _, header := range r.Headers {
				headers = append(headers, fmt.Sprintf("{key: '%s', value: %s}", header.Key, blob(header.Value)))
			}
			rows = append(rows, fmt.Sprintf("(%s, %s, %d, %d, epoch_ms(%d), [%s])",
				blob(r.Key), blob(r.Value), r.Partition, r.Offset, r.Timestamp.UnixMilli(), strings.Join(headers, ", ")))
		}
	}
	o.native.Exec(o.t, "CREATE TABLE "+o.name+rawColumns+"; INSERT INTO "+o.name+" VALUES "+strings.Join(rows, ", "))
}

func randomFilter(random *rand.Rand, depth int) string {
	if depth > 0 {
		return "(" + randomFilter(random, depth-1) + []string{" AND ", " OR ", " AND NOT "}[random.IntN(3)] + randomFilter(random, random.IntN(depth)) + ")"
	}
	which := random.IntN(3)
	constant := func() string {
		return []string{
			fmt.Sprint(random.IntN(5)), fmt.Sprint(random.IntN(230) - 5),
			fmt.Sprintf("TIMESTAMPTZ '1970-01-01 00:00:01.%06d+00'", random.IntN(1800)*500),
		}[which]
	}
	column, op := []string{"partition", `"offset"`, "timestamp"}[which], []string{"=", "<>", "<", "<=", ">", ">=", "IN", "NOT IN"}[random.IntN(8)]
	if strings.HasSuffix(op, "IN") {
		return fmt.Sprintf("(%s %s (%s, %s))", column, op, constant(), constant())
	}
	return fmt.Sprintf("(%s %s %s)", column, op, constant())
}

func TestAnswersMatchDuckDB(t *testing.T) {
	o, random := newTopic(t, 4), rand.New(rand.NewPCG(1, 2))
	o.fillRandomly(random)
	c := o.serve(kafka.Options{})
	c.checkAll("SELECT * FROM $t", "SELECT count(*) FROM $t", "SELECT headers, key FROM $t WHERE value IS NULL",
		"SELECT count(*) FROM (SELECT * FROM $t LIMIT 250 OFFSET 7)", "SELECT * FROM $t WHERE partition = 3",
		"SELECT count(*) FROM $t WHERE timestamp IS NULL", "SELECT count(*) FROM $t WHERE timestamp > 'infinity'",
		`SELECT * FROM $t ORDER BY timestamp DESC, partition, "offset" LIMIT 3`, "SELECT count(*) FROM "+strings.ToUpper(o.name))
	for i := range 40 {
		c.checkAll(`SELECT partition, "offset" FROM $t WHERE ` + randomFilter(random, i%3))
	}
	if got := c.Explain(t, c.sql("SELECT * FROM $t")).Get("repeatable"); got != "yes" {
		t.Errorf("repeatable: %s", got)
	}
	c.expectError("SELECT * FROM nothing", codes.NotFound, "nothing")
}

func TestRecordsWithoutATime(t *testing.T) {
	o := newTopic(t, 1)
	o.produce(o.producer, &kgo.Record{Value: []byte("none"), Timestamp: time.UnixMilli(-1)})
	o.send(0, "now")
	c := o.serve(kafka.Options{})
	c.expect("SELECT timestamp IS NULL FROM $t", "true false")
	c.expectValues("$t WHERE timestamp < '2000-01-01'", "")
	c.expectValues("$t WHERE timestamp > '2000-01-01' OR timestamp IS NULL", "none now")
}

func TestTimesSetByTheBroker(t *testing.T) {
	o := newTopic(t, 1, "message.timestamp.type=LogAppendTime")
	o.produce(o.producer, &kgo.Record{Timestamp: time.UnixMilli(5)})
	o.serve(kafka.Options{}).expect("SELECT year(timestamp) > 2000 FROM $t", "true")
}

func TestSeekingPastDeletedRecords(t *testing.T) {
	o := newTopic(t, 1, "segment.bytes=1048576")
	for _, second := range []int64{9, 1, 2, 9} { // two to a segment
		o.produce(o.producer, &kgo.Record{Value: make([]byte, 400_000), Timestamp: time.Unix(second, 0)})
	}
	o.deleteBefore(1)
	o.serve(kafka.Options{}).expect(`SELECT "offset" FROM $t WHERE timestamp > '1970-01-01 00:00:05+00'`, "3")
}

// fillLarge sends 20 MB to each partition: a record of 1,000 bytes for each second.
func (o *topic) fillLarge(partitions int32) {
	records, value := make([]*kgo.Record, 20_000*partitions), make([]byte, 1000)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i) % partitions, Value: value, Timestamp: time.Unix(int64(int32(i)/partitions), 0)}
	}
	o.produce(o.client(kgo.ProducerBatchMaxBytes(50_000)), records...)
}

func TestPushdownSparesTheBroker(t *testing.T) {
	o := newTopic(t, 2)
	o.fillLarge(2)
	proxy := o.broker.Proxy()
	c := o.serveFrom(proxy.URL, kafka.Options{})
	for _, each := range []struct {
		from        string
		rows        int
		least, most int64 // MB
	}{
		{"$t", 40_000, 40, 43},
		{"$t WHERE partition = 1", 20_000, 20, 22},
		{`$t WHERE "offset" BETWEEN 5000 AND 5099`, 200, 0, 1},
		{"$t WHERE timestamp >= '1970-01-01 05:31:40+00'", 200, 0, 1},
		{"$t WHERE timestamp >= '1971-01-01'", 0, 0, 1},
		{"(SELECT * FROM $t LIMIT 5)", 5, 0, 2},
	} {
		before := proxy.Bytes()
		c.expect("SELECT count(value) FROM "+each.from, fmt.Sprint(each.rows))
		if sent := proxy.Bytes() - before; sent < each.least*1e6 || sent > each.most*1e6 {
			t.Errorf("%s: the broker sent %d bytes, want %d to %d MB", each.from, sent, each.least, each.most)
		}
	}
}

func TestOnlyCommittedRecords(t *testing.T) {
	o := newTopic(t, 1)
	c, first, second := o.serve(kafka.Options{}), o.transactions("1"), o.transactions("2")
	first("a")(kgo.TryCommit)
	endFirst, endSecond := first("x", "x"), second("b")
	o.send(0, "c")
	c.expectValues("$t", "a")
	endFirst(kgo.TryAbort)
	endSecond(kgo.TryCommit)
	first("d")(kgo.TryCommit)
	first("x")(kgo.TryAbort)
	c.expectValues("$t", "a b c d")
	c.expectValues(`$t WHERE "offset" >= 3`, "b c d")
	c.expectValues(`$t WHERE "offset" >= 9`, "")
	c.expect("SELECT count(*) FROM information_schema.tables WHERE table_name LIKE '%transaction_state'", "0")
}

func TestCompactedRanges(t *testing.T) {
	o := newTopic(t, 1, "cleanup.policy=compact", "segment.bytes=1048576", "min.cleanable.dirty.ratio=0")
	for _, key := range []string{"a", "b", "b", "b"} {
		o.produce(o.producer, &kgo.Record{Key: []byte(key), Value: []byte(key)})
	}
	for _, key := range []string{"y", "z"} { // which closes the segment
		o.produce(o.producer, &kgo.Record{Key: []byte(key), Value: make([]byte, 600_000)})
	}
	c := o.serve(kafka.Options{})
	harness.Within(t, time.Minute, "the topic is compacted", func() bool { return len(c.rows("SELECT key FROM $t")) == 4 })
	c.expectValues(`$t WHERE "offset" < 3`, "a")
	c.expectValues(`$t WHERE "offset" BETWEEN 1 AND 2`, "")
	c.expectValues(`$t WHERE "offset" BETWEEN 1 AND 3`, "b")
	if got := c.Explain(t, c.sql("SELECT * FROM $t")).Get("repeatable"); got != "no" {
		t.Errorf("repeatable: %s", got)
	}
}
