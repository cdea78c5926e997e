package federation_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/examples/inmemory"
	"flightgate/internal/inference"
	"flightgate/pushdown"
	"flightgate/remote"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

func column(name string, of arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: of, Nullable: true}
}

// sending serves rows of an id and a value v, given in Arrow's JSON.
func sending(t *testing.T, of arrow.DataType, values ...string) string {
	rows := make([]string, len(values))
	for i, value := range values {
		rows[i] = fmt.Sprintf(`{"id": %d, "v": %s}`, i, value)
	}
	batch := batchOf(t, "["+strings.Join(rows, ",")+"]", column("id", arrow.PrimitiveTypes.Int32), column("v", of))
	return "grpc://" + (&stranger{rows: batch}).serve(t, nil)
}

func declaring(types string) remote.Options {
	return remote.Options{Tables: map[string]remote.TableOptions{"T": {Types: types}}}
}

func wantText(t *testing.T, g *conformance.Gateway, query, want string) {
	t.Helper()
	g.Client().Want(query, want)
}

var (
	bigNumeric = &arrow.Decimal256Type{Precision: 76, Scale: 38}
	levels     = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: true}
)

// Each case has two values, the lesser first.
func TestUpstreamTypesArriveExactlyAndInOrder(t *testing.T) {
	for _, c := range []struct {
		of                        arrow.DataType
		low, high, declared, want string
		lowText, highText         string
	}{
		{arrow.PrimitiveTypes.Uint64, `9`, `"18446744073709551615"`, "", "UBIGINT", "9", "18446744073709551615"},
		{arrow.FixedWidthTypes.Float16, `-1.5`, `0.25`, "", "FLOAT", "-1.5", "0.25"},
		{arrow.BinaryTypes.StringView, `""`, `"東京"`, "", "VARCHAR", "", "東京"},
		{arrow.FixedWidthTypes.Date64, `"1969-12-31"`, `"2024-02-29"`, "", "DATE", "1969-12-31", "2024-02-29"},
		{arrow.FixedWidthTypes.Time32ms, `"09:00:00.001"`, `"10:00:00"`, "", "TIME", "09:00:00.001", "10:00:00"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, `1`, `2`, "", "TIMESTAMPTZ_NS",
			"1970-01-01 00:00:00.000000001+00", "1970-01-01 00:00:00.000000002+00"},
		{arrow.FixedWidthTypes.Duration_ns, `-1000`, `3600000000000`, "", "INTERVAL", "-00:00:00.000001", "01:00:00"},
		{bigNumeric, `"9.99"`, `"9007199254740993"`, "", "DECIMAL(38,2)", "9.99", "9007199254740993.00"},
		{&arrow.Decimal128Type{Precision: 5, Scale: -2}, `"900"`, `"1000"`, "", "DECIMAL(38,0)", "900", "1000"},
		{&arrow.Decimal128Type{Precision: 2, Scale: 4}, `"0.0009"`, `"0.001"`, "", "DECIMAL(38,4)", "0.0009", "0.0010"},
		{levels, `"low"`, `"high"`, "", "ENUM('low', 'high')", "low", "high"},
		{levels, `"high"`, `"low"`, "VARCHAR", "VARCHAR", "high", "low"},
		{bigNumeric, `"0.5"`, `"9007199254740993"`, "DOUBLE", "DOUBLE", "0.5", "9007199254740992.0"},
		{&arrow.Decimal256Type{Precision: 50}, `"1` + strings.Repeat("0", 40) + `"`, `"9"`, "VARCHAR", "VARCHAR", "1" + strings.Repeat("0", 40), "9"},
		{arrow.BinaryTypes.String, `"9"`, `"10.0"`, "TINYINT", "TINYINT", "9", "10"},
		{arrow.FixedWidthTypes.Duration_ns, `1`, `2`, "VARCHAR", "VARCHAR", "0 months 0 days 0.000000001 seconds", "0 months 0 days 0.000000002 seconds"},
		{arrow.FixedWidthTypes.Timestamp_ns, `1000`, `2000`, "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE",
			"1970-01-01 00:00:00.000001+00", "1970-01-01 00:00:00.000002+00"},
		{arrow.ListOf(bigNumeric), `["9.5"]`, `["10", null]`, "DECIMAL(3,1)[]", "DECIMAL(3,1)[]", "[9.5]", "[10.0, NULL]"},
	} {
		t.Run(c.of.String()+" "+c.declared, func(t *testing.T) {
			var options remote.Options
			if c.declared != "" {
				options = declaring("V " + c.declared)
			}
			g := front(t, sending(t, c.of, c.low, "null", c.high), options)
			high := "CAST(" + pushdown.QuoteText(c.highText) + " AS " + c.want + ")"
			wantText(t, g, "SELECT DISTINCT typeof(v) FROM t", c.want)
			wantText(t, g, "SELECT min(v)::VARCHAR || '/' || max(v)::VARCHAR FROM t", c.lowText+"/"+c.highText)
			wantText(t, g, "SELECT id FROM t WHERE v = "+high, "2")
			wantText(t, g, "SELECT id FROM t WHERE v < "+high, "0")
			wantText(t, g, "SELECT string_agg(id, '' ORDER BY v DESC) FROM t", "201")
		})
	}
}

func TestAColumnThatDoesNotFitFailsOnlyItsQueries(t *testing.T) {
	for _, c := range []struct {
		of           arrow.DataType
		value, types string
		code         codes.Code
		naming       string
	}{
		{&arrow.Decimal256Type{Precision: 50}, `"1` + strings.Repeat("0", 38) + `"`, "", codes.OutOfRange, "option types"},
		{arrow.FixedWidthTypes.Duration_ns, `1`, "", codes.OutOfRange, "option types"},
		{arrow.ListOf(bigNumeric), `["1"]`, "", codes.FailedPrecondition, "option types"},
		{arrow.PrimitiveTypes.Float64, `1.5`, "v BIGINT", codes.OutOfRange, "does not fit BIGINT"},
		{arrow.BinaryTypes.String, `""`, "v DATE", codes.OutOfRange, "does not fit DATE"},
		{arrow.PrimitiveTypes.Int32, `1`, "v INTEGER[]", codes.FailedPrecondition, "cannot make INTEGER[]"},
	} {
		g := front(t, sending(t, c.of, c.value), declaring(c.types))
		harness.WantStatus(t, failure(g, "FROM t"), c.code, `"v"`, c.naming)
		wantRows(t, g, "SELECT id FROM t", "[[0]]")
	}
	g := front(t, sending(t, arrow.PrimitiveTypes.Int32, "1"), declaring("w DOUBLE"))
	harness.WantStatus(t, failure(g, "FROM t"), codes.InvalidArgument, `no column "w"`, "types")
}

// twoBatches sends its rows and then more, which a sample does not reach.
type twoBatches struct {
	*stranger
	more arrow.RecordBatch
}

func (s twoBatches) DoGetStatement(context.Context, flightsql.StatementQueryTicket) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	chunks := make(chan flight.StreamChunk, 3)
	for _, batch := range []arrow.RecordBatch{s.rows, s.more.NewSlice(0, 1), s.more.NewSlice(1, 2)} {
		batch.Retain()
		chunks <- flight.StreamChunk{Data: batch}
	}
	close(chunks)
	return s.rows.Schema(), chunks, nil
}

func TestAWideDecimalWidensOnceForEveryReplica(t *testing.T) {
	v := column("v", bigNumeric)
	sampled := batchOf(t, "["+strings.Repeat(`{"v": "1.5"},`, 9999)+`{"v": "1.5"}]`, v)
	url := "grpc://" + serveFlightSQL(t, twoBatches{&stranger{rows: sampled}, batchOf(t, `[{"v": "0.25"}, {"v": "0.125"}]`, v)}, nil)
	dir := t.TempDir()
	here, there := front(t, url, remote.Options{Findings: inference.NewFindings(dir)}), front(t, url, remote.Options{Findings: inference.NewFindings(dir)})
	wantRows(t, there, "SELECT count(*) FROM t", "[[10002]]")
	harness.WantStatus(t, failure(here, "SELECT sum(v) FROM t"), codes.FailedPrecondition, `"v"`, "run the query again")
	wantText(t, here, "SELECT sum(v)::VARCHAR FROM t", "15000.375")
	wantText(t, there, "SELECT sum(v)::VARCHAR FROM t", "15000.375")
}

func TestNamesThatDifferOnlyInCase(t *testing.T) {
	number := arrow.PrimitiveTypes.Int32
	batch := batchOf(t, `[{"a": 1, "A": 2, "s": {"e": 3, "E": 4}}]`,
		column("a", number), column("A", number), column("s", arrow.StructOf(column("e", number), column("E", number))))
	g := front(t, "grpc://"+(&stranger{rows: batch}).serve(t, nil), remote.Options{Dialect: "datafusion"})
	wantRows(t, g, "SELECT a, A_1, s.e, s.E_1 FROM t WHERE A_1 = 2", "[[1 2 3 4]]")
}

func TestAGatewaysOwnTypesCompareAsTheyDoThere(t *testing.T) {
	batch := batchOf(t, `[{"id": 1, "l": "low", "ip": "9.0.0.1", "z": 1}, {"id": 2, "l": "medium", "ip": "10.0.0.1", "z": 2}, {"id": 3, "l": "high"}]`,
		column("id", arrow.PrimitiveTypes.Int32), pushdown.EnumOf("low", "medium", "high").Field("l"), pushdown.OpaqueOf("inet", true).Field("ip"),
		pushdown.Type{Kind: pushdown.TimestampTZNS}.Field("z"))
	up := reserve(t).start(catalog.Mount{Name: "memory", Source: inmemory.Source{{Title: "t", Columns: batch.Schema(), Batches: []arrow.RecordBatch{batch}}}})
	g := front(t, up.URL(), remote.Options{})
	for _, pushed := range []string{"on", "off"} {
		client := g.Client().WithHeader("flightgate-pushdown", pushed)
		client.Want("SELECT sum(id) FROM t WHERE l >= 'medium'", "5")
		client.Want("SELECT max(l) FROM t", "high")
		client.Want("SELECT l FROM t ORDER BY l DESC LIMIT 1", "high")
		client.Want("SELECT id FROM t WHERE z > TIMESTAMPTZ_NS '1970-01-01 00:00:00.000000001+00'", "2")
		client.Want("SELECT max(ip::VARCHAR) FROM t", "9.0.0.1")
	}
	// The source behind the upstream compares nothing, and neither gateway does so by text.
	harness.WantStatus(t, failure(g, "SELECT max(ip) FROM t"), codes.Unimplemented, `"ip"`, "inet")
	wantText(t, front(t, up.URL(), declaring("l VARCHAR")), "SELECT max(l) FROM t", "medium")
}
