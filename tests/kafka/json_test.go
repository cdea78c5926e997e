package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc/codes"

	"flightgate/internal/inference"
	"flightgate/kafka"
)

const withoutPlace = `SELECT * EXCLUDE (key, partition, "offset", timestamp, headers) FROM $t`

func (o *topic) serveJSON(schema string) client {
	return o.serve(kafka.Options{Topics: map[string]kafka.TopicOptions{o.name: {Schema: schema}}})
}

func (o *topic) nativeJSON(columns, rows string) {
	o.native.Exec(o.t, fmt.Sprintf(`CREATE TABLE %[1]s_fields (%s); INSERT INTO %[1]s_fields VALUES %[3]s;
		CREATE VIEW %[1]s AS SELECT 0 AS key, 0 AS partition, 0 AS "offset", 0 AS timestamp, 0 AS headers, * FROM %[1]s_fields`, o.name, columns, rows))
}

func TestDeclaredColumns(t *testing.T) {
	const columns = `id BIGINT, big UBIGINT, ok BOOLEAN, price DECIMAL(10, 2), ratio DOUBLE, "the name" VARCHAR, day DATE,
		seen TIMESTAMP WITH TIME ZONE, ref UUID, extra JSON, tags VARCHAR[], who STRUCT(name VARCHAR, home STRUCT(zip INTEGER), scores SMALLINT[])`
	o := newTopic(t, 1)
	o.send(0, `{"id": 9007199254740993, "big": 18446744073709551615, "ok": true, "price": 12.5, "ratio": 0.1, "the name": "\u00e9\n",
		"day": "1969-12-31", "seen": "2024-06-01T12:00:00.25+02:00", "ref": "123E4567-E89B-12D3-A456-426614174000", "extra": {"a":[1]},
		"tags": ["x", null], "who": {"name": "n", "home": {"zip": 7}, "scores": [1, -2]}, "other": 1}`,
		` {"id": 1e3, "ok": false, "price": "-0.01", "ratio": 3, "the name": 5, "seen": "2024-06-01 00:00:00", "tags": [], "who": {"home": null}}`, `{}`, `null`)
	o.produce(o.producer, &kgo.Record{Key: []byte("tombstone")})
	const nulls = ", (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"
	o.nativeJSON(columns, `(9007199254740993, 18446744073709551615, true, 12.5, 0.1, 'é' || chr(10), '1969-12-31', '2024-06-01 10:00:00.25+00',
		'123e4567-e89b-12d3-a456-426614174000', '{"a":[1]}', ['x', NULL], {name: 'n', home: {zip: 7}, scores: [1, -2]}),
		(1000, NULL, false, -0.01, 3, '5', NULL, '2024-06-01 00:00:00+00', NULL, NULL, [], {name: NULL, home: NULL, scores: NULL})`+nulls+nulls+nulls)
	o.serveJSON(columns).checkAll(withoutPlace, "SELECT who.home.zip, who.name, id FROM $t", "SELECT who, who.scores FROM $t WHERE price < 0")
}

func TestInferredColumns(t *testing.T) {
	o := newTopic(t, 2)
	c := o.serve(kafka.Options{Format: "json"})
	c.expect("SELECT count(*) FROM $t", "0")
	o.send(0, `{"id": 1, "x": 1, "timestamp": "t", "mixed": 1, "who": {"a": true}, "list": []}`)
	o.send(1, `{"id": 2, "x": 1.5, "mixed": "s", "who": {"b": "c"}, "list": [3], "wide": 18446744073709551616}`)
	o.nativeJSON("id BIGINT, x DOUBLE, value_timestamp VARCHAR, mixed VARCHAR, who STRUCT(a BOOLEAN, b VARCHAR), list BIGINT[], wide DECIMAL(38, 0)",
		`(1, 1, 't', '1', {a: true, b: NULL}, [], NULL), (2, 1.5, NULL, 's', {a: NULL, b: 'c'}, [3], 18446744073709551616)`)
	c.checkAll(withoutPlace)
	o.send(0, `{"late": 7}`)
	c.rows("REFRESH TABLE $t")
	c.expect("SELECT sum(late)::INTEGER FROM $t", "7")
}

func TestTopicsWidenAfterOneFailure(t *testing.T) {
	o := newTopic(t, 2)
	o.send(0, `{"id": 1, "n": 1, "qty": 5}`)
	options := kafka.Options{Format: "json", Findings: inference.NewFindings(t.TempDir())}
	c := o.serve(options)
	c.expect("SELECT id FROM $t", "1")
	o.send(0, slices.Repeat([]string{"{}"}, 1000)...)
	o.send(1, slices.Repeat([]string{"{}"}, 1000)...)

	o.send(0, `{"id": 2, "n": 1.5, "qty": "n/a"}`)
	o.send(1, `{"id": 3, "n": 9007199254740993}`)
	c.expect("SELECT sum(id + qty)::INTEGER FROM $t", "6")
	c.expectError("SELECT sum(n) FROM $t", codes.FailedPrecondition, `column "n"`)
	c.expect("SELECT sum(n)::VARCHAR FROM $t", "9007199254740995.5")

	o.send(0, `{"id": 4, "e": "trade", "E": 17}`)
	c.expectError(withoutPlace, codes.FailedPrecondition, `column "e"`)
	c.rows(withoutPlace)
	o.send(1, `{"id": 5, "qty": "oops", "late": true}`)
	c.expectError("SELECT qty FROM $t", codes.OutOfRange, "the option types")
	c.expect("SELECT max(id) FROM $t", "5")

	replica := o.serve(options)
	replica.expect("SELECT e || E_1 || late::VARCHAR FROM (SELECT max(e) e, max(E_1) E_1, max(late) late FROM $t)", "trade17true")
	options.Topics = map[string]kafka.TopicOptions{o.name: {Types: "qty VARCHAR, n DOUBLE"}}
	o.serve(options).expect("SELECT max(qty) || max(n)::BIGINT FROM $t", "oops9007199254740992")
}

// DuckDB writes each value as JSON, and says how it compares.
func TestTypeMatrix(t *testing.T) {
	o := newTopic(t, 1)
	const columns = `b BOOLEAN, i8 TINYINT, i BIGINT, u UBIGINT, d DECIMAL(38,10), r FLOAT, f DOUBLE, s VARCHAR, day DATE, clock TIME,
		ts TIMESTAMP, ns TIMESTAMP_NS, tz TIMESTAMPTZ, id UUID, bytes BLOB`
	o.nativeJSON(columns, `(false, -128, -9223372036854775808, 0, '-9999999999999999999999999999.9999999999', -3.4028235e38, 5e-324, '', '0001-01-01',
		'00:00:00', '0001-01-01 00:00:00', '1700-01-01 00:00:00.000000001', '1969-12-31 23:59:59.999999+00', '00000000-0000-0000-0000-000000000001', '\x00'),
		(true, 127, 9223372036854775807, 18446744073709551615, '0.0000000001', 0.1, 1.7976931348623157e308, 'NULL', '9999-12-31',
		'23:59:59.999999', '9999-12-31 23:59:59.999999', '2200-01-01 00:00:00.999999999', '2024-06-01 12:00:00+05:30', 'ffffffff-ffff-ffff-ffff-ffffffffffff', 'a\xFF')`)
	o.send(0, o.native.Strings(t, fmt.Sprintf("SELECT to_json(written)::VARCHAR FROM (SELECT * REPLACE (d::VARCHAR AS d) FROM %s_fields) written", o.name))...)
	c := o.serveJSON(columns)
	for _, name := range strings.Fields("b i8 i u d r f s day clock ts ns tz id bytes") {
		c.checkAll(strings.ReplaceAll("SELECT $c, $c = min($c) OVER (), $c < max($c) OVER (), rank() OVER (ORDER BY $c) FROM $t", "$c", name))
	}
}

func TestBadValuesNameTheirRecord(t *testing.T) {
	o := newTopic(t, 2)
	c := o.serveJSON("n TINYINT, u UINTEGER, d DECIMAL(4,2), f DOUBLE, b BOOLEAN, ts TIMESTAMP, day DATE, l INTEGER[], s STRUCT(a INTEGER)")
	malformed := []string{`{"n": 1`, ``, `[1]`, `{} {}`, "{\"x\": \"\xff\"}"}
	misfits := []string{
		`{"n": 128}`, `{"n": 1.5}`, `{"n": "x"}`, `{"n": true}`, `{"n": 1, "n": 2}`, `{"u": -1}`, `{"d": 0.001}`, `{"d": 100}`, `{"f": 1e999}`,
		`{"b": 2}`, `{"ts": "2024-01-01T00:00:00.0000001Z"}`, `{"ts": 5}`, `{"day": "2024-02-30"}`, `{"l": 1}`, `{"l": [0.5]}`, `{"s": 1}`,
	}
	o.send(1, append(malformed, misfits...)...)
	for offset := range len(malformed) + len(misfits) {
		code := codes.OutOfRange
		if offset < len(malformed) {
			code = codes.InvalidArgument
		}
		c.expectError(fmt.Sprintf(`SELECT * FROM $t WHERE "offset" = %d`, offset), code, fmt.Sprintf("topic $t, partition 1, offset %d:", offset))
	}
	c.expect(`SELECT decode(_value) FROM $t WHERE "offset" = 0`, malformed[0])
}
