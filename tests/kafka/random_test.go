package kafka_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"flightgate/kafka"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/services"
)

var jsonTopics = conformance.Fixture{
	Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
		options := kafka.Options{Topics: map[string]kafka.TopicOptions{}}
		for _, table := range tables {
			options.Topics[table.Name] = kafka.TopicOptions{Schema: publish(t.(*testing.T), native, table)}
		}
		return open(t.(*testing.T), services.Kafka(t).URL, options)
	},
	Lacks:  []conformance.Trait{conformance.NonFinite, conformance.Maps, conformance.Blobs, conformance.Exotic},
	Claims: conformance.Claims{WholeRows: true},
}

// publish sends a table's rows to a topic, gives the native table the columns
// that every topic has, and returns the schema of the values.
func publish(t *testing.T, native *conformance.Native, table conformance.Table) string {
	const seconds = 1_700_000_000
	partitions := 1 + len(table.PartitionBy)
	o := namedTopic(t, table.Name, native, int32(partitions), "retention.ms=-1")
	schema := native.Strings(t, "SELECT column_name || ' ' || column_type FROM (DESCRIBE "+table.Name+")")
	var records []*kgo.Record
	for id, value := range native.Strings(t, "SELECT to_json(t)::VARCHAR FROM "+table.Name+" t ORDER BY id") {
		records = append(records, &kgo.Record{Partition: int32(id % partitions), Value: []byte(value), Timestamp: time.Unix(seconds, 0)})
	}
	o.produce(o.producer, records...)
	native.Exec(t, fmt.Sprintf(`CREATE OR REPLACE TABLE %s AS SELECT NULL::BLOB AS key, *, (id %% %d)::INTEGER AS partition,
		(id // %[2]d)::BIGINT AS "offset", to_timestamp(%d) AS timestamp, []::STRUCT(key VARCHAR, value BLOB)[] AS headers FROM %[1]s`,
		table.Name, partitions, seconds))
	return strings.Join(schema, ", ")
}

func TestRandomQueries(t *testing.T) { conformance.RunRandom(t, jsonTopics) }

func TestSoak(t *testing.T) { conformance.Soak(t, "kafka", jsonTopics) }
