package kafka_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc/codes"

	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func TestMain(m *testing.M) { services.Main(m) }

// topic is one test's own, and has its name.
type topic struct {
	t        *testing.T
	name     string
	broker   *services.Broker
	producer *kgo.Client
	admin    *kadm.Client
	native   *conformance.Native
}

func newTopic(t *testing.T, partitions int32, configs ...string) *topic {
	return namedTopic(t, strings.ToLower(t.Name()), conformance.NewNative(t), partitions, configs...)
}

func namedTopic(t *testing.T, name string, native *conformance.Native, partitions int32, configs ...string) *topic {
	o := &topic{t: t, name: name, broker: services.Kafka(t), native: native}
	o.admin = kadm.NewClient(o.client())
	o.create(partitions, configs...)
	t.Cleanup(o.delete)
	return o
}

func (o *topic) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(o.broker.Address), kgo.DefaultProduceTopic(o.name), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableClientMetrics(),
	}, options...)...)
	harness.Must(o.t, err)
	o.t.Cleanup(client.Close)
	return client
}

func (o *topic) create(partitions int32, configs ...string) {
	settings := map[string]*string{}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		settings[name] = &value
	}
	_, err := o.admin.CreateTopic(o.t.Context(), partitions, 1, settings, o.name)
	harness.Must(o.t, err)
	o.awaitPartitions(int(partitions))
}

func (o *topic) awaitPartitions(count int) {
	o.producer = o.client()
	harness.Within(o.t, time.Minute, "the partitions have leaders", func() bool {
		ends, err := kadm.NewClient(o.producer).ListEndOffsets(o.t.Context(), o.name)
		return err == nil && ends.Error() == nil && len(ends[o.name]) == count
	})
}

func (o *topic) delete() {
	_, err := o.admin.DeleteTopic(context.Background(), o.name)
	harness.Must(o.t, err)
}

// deleteBefore does to partition 0 what retention would.
func (o *topic) deleteBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(o.name, 0, offset, -1)
	deleted, err := o.admin.DeleteRecords(o.t.Context(), offsets)
	harness.Must(o.t, err)
	harness.Must(o.t, deleted.Error())
}

func (o *topic) produce(client *kgo.Client, records ...*kgo.Record) {
	o.t.Helper()
	harness.Must(o.t, client.ProduceSync(o.t.Context(), records...).FirstErr())
}

func valued(partition int32, values ...string) (records []*kgo.Record) {
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	return records
}

func (o *topic) send(partition int32, values ...string) {
	o.t.Helper()
	o.produce(o.producer, valued(partition, values...)...)
}

// transactions returns what begins one on partition 0. That returns what ends it.
func (o *topic) transactions(id string) func(values ...string) func(kgo.TransactionEndTry) {
	client := o.client(kgo.TransactionalID(o.name + id))
	return func(values ...string) func(kgo.TransactionEndTry) {
		harness.Must(o.t, client.BeginTransaction())
		o.produce(client, valued(0, values...)...)
		return func(how kgo.TransactionEndTry) {
			before := o.end()
			harness.Must(o.t, client.EndTransaction(o.t.Context(), how))
			harness.Within(o.t, time.Minute, "the marker is written", func() bool { return o.end() > before })
		}
	}
}

func (o *topic) end() int64 {
	ends, err := o.admin.ListEndOffsets(o.t.Context(), o.name)
	harness.Must(o.t, err)
	return ends[o.name][0].Offset
}

func open(t *testing.T, url string, options kafka.Options) pushdown.Source {
	source, err := kafka.Open(url, options)
	harness.Must(t, err)
	return source
}

// client asks a gateway, with the topic's name in place of each "$t".
type client struct {
	*conformance.Gateway
	*topic
}

func (o *topic) serve(options kafka.Options) client { return o.serveFrom(o.broker.URL, options) }

func (o *topic) serveFrom(url string, options kafka.Options) client {
	return client{conformance.Serve(o.t, o.native, open(o.t, url, options)), o}
}

func (c client) sql(query string) string { return strings.ReplaceAll(query, "$t", c.name) }

func (c client) checkAll(queries ...string) {
	c.t.Helper()
	for _, query := range queries {
		c.CheckAll(c.t, c.sql(query))
	}
}

func (c client) rows(query string) []conformance.Row {
	c.t.Helper()
	return c.Rows(c.t, c.sql(query), nil)
}

// expect compares the first column, joined by spaces.
func (c client) expect(query, want string) {
	c.t.Helper()
	var values []string
	for _, row := range c.rows(query) {
		values = append(values, fmt.Sprint(row[0]))
	}
	if got := strings.Join(values, " "); got != want {
		c.t.Errorf("%s\ngave %q, want %q", query, got, want)
	}
}

func (c client) expectValues(from, want string) {
	c.t.Helper()
	c.expect("SELECT decode(value) FROM "+from+` ORDER BY partition, "offset"`, want)
}

func (c client) expectError(query string, code codes.Code, text string) {
	c.t.Helper()
	c.Client().WantFailure(c.sql(query), code, c.sql(text))
}
