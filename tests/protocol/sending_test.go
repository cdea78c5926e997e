package protocol

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"flightgate/tests/harness"
)

func TestPlainTimestampsAreTheSessionsWallClock(t *testing.T) {
	const instants = ` FROM (VALUES ('2024-03-31 00:59:59.999999+00'::TIMESTAMPTZ), ('2024-03-31 01:00+00'), ('1969-12-31 23:59:59.5+00'),
		('1800-01-01 00:00+00'), ('2100-07-01 00:00+00'), ('infinity'), ('-infinity'), (NULL)) v(t)`
	const nested = "SELECT t, [t] AS l, {'a': [t]} AS s, MAP {1: t} AS m"
	s := serveLake(t)
	for _, zone := range []string{"UTC", "Europe/Paris", "America/St_Johns", "Asia/Kolkata"} {
		c := s.Dial(t).WithHeader("flightgate-timezone", zone)
		want := c.Query(nested + " FROM (SELECT t::TIMESTAMP AS t" + instants + ")")
		got := c.WithHeader("flightgate-timestamptz", "plain").Query(nested + instants)
		got.Want(t, want.Rows()...)
		if !got.Schema.Equal(want.Schema) {
			t.Errorf("got %v, want %v", got.Schema, want.Schema)
		}
	}
}

func TestUnsignedIntegersWiden(t *testing.T) {
	c := serveLake(t).Dial(t).WithHeader("flightgate-unsigned", "widen")
	got := c.Query("SELECT 255::UTINYINT a, 65535::USMALLINT b, 4294967295::UINTEGER c, 18446744073709551615::UBIGINT d")
	wantColumns(t, got.Schema, "a SMALLINT, b INTEGER, c BIGINT, d DECIMAL(20,0)")
	got.Want(t, "255,65535,4294967295,18446744073709551615")
	c.Want("SELECT [255, NULL]::UTINYINT[], []::UBIGINT[]", "[255,null],[]")
}

// bodyBytes reads a query's messages, within the client's limit of 4 MiB each.
func bodyBytes(c harness.Client, sql string) (total int) {
	stream, err := c.Flight().DoGet(c.Ctx, c.Endpoints(sql, 1)[0].Ticket)
	harness.Must(c.T, err)
	for {
		data, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return total
		}
		harness.Must(c.T, err)
		total += len(data.DataBody)
	}
}

func TestCompressionIsOptIn(t *testing.T) {
	const sql = "SELECT i % 10, 'some text' FROM range(50000) t(i)"
	c := serveLake(t).Dial(t)
	for _, codec := range []string{"lz4", "zstd"} {
		compressed := c.WithHeader("flightgate-compression", codec)
		compressed.Query(sql).Want(t, c.Query(sql).Rows()...)
		if got, plain := bodyBytes(compressed, sql), bodyBytes(c, sql); got > plain/2 {
			t.Errorf("%s sent %d bytes, against %d", codec, got, plain)
		}
	}
}

func TestWideRowsFitInMessages(t *testing.T) {
	c := serveLake(t).Dial(t)
	for _, shape := range []string{"s", "[s]", "{'a': [s]}", "MAP {1: s}"} {
		if got := bodyBytes(c, "SELECT "+shape+" FROM (SELECT repeat(i::VARCHAR, 1500000) s FROM range(10) t(i))"); got < 15_000_000 {
			t.Errorf("%s: got %d bytes", shape, got)
		}
	}
}

func TestColumnsNameTheirTable(t *testing.T) {
	c := serveLake(t).Dial(t)
	for sql, want := range map[string]string{
		"FROM events": "events,events,events",
		"SELECT id + 1, e.name AS n, * FROM sales.orders e":     ",orders,orders,orders",
		"SELECT * REPLACE (1 AS id) FROM sales.orders":          ",",
		"WITH events AS (SELECT 1 AS id) SELECT id FROM events": "",
	} {
		var got []string
		for _, field := range c.Query(sql).Schema.Fields() {
			table, _ := field.Metadata.GetValue(flightsql.TableNameKey)
			got = append(got, table)
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s: got %q", sql, got)
		}
	}
}
