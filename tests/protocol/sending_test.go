package protocol

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
)

func TestPlainTimestampsAreTheSessionsWallClock(t *testing.T) {
	const instants = ` FROM (VALUES ('2024-03-31 00:59:59.999999+00'::TIMESTAMPTZ), ('2024-03-31 01:00+00'), ('1969-12-31 23:59:59.5+00'),
		('1800-01-01 00:00+00'), ('2100-07-01 00:00+00'), ('infinity'), ('-infinity'), (NULL)) v(t)`
	const nested = "SELECT t, [t] AS l, {'a': [t]} AS s, MAP {1: t} AS m"
	s := serveLake(t)
	for _, zone := range []string{"UTC", "Europe/Paris", "America/St_Johns", "Asia/Kolkata"} {
		c := s.dial(t).withHeader("flightgate-timezone", zone)
		want := c.query(nested + " FROM (SELECT t::TIMESTAMP AS t" + instants + ")")
		got := c.withHeader("flightgate-timestamptz", "plain").query(nested + instants)
		c.wantRows(got, want.rows...)
		if !got.schema.Equal(want.schema) {
			t.Errorf("got %v, want %v", got.schema, want.schema)
		}
	}
}

func TestUnsignedIntegersWiden(t *testing.T) {
	c := serveLake(t).dial(t).withHeader("flightgate-unsigned", "widen")
	got := c.query("SELECT 255::UTINYINT a, 65535::USMALLINT b, 4294967295::UINTEGER c, 18446744073709551615::UBIGINT d")
	c.wantColumns(got.schema, "a SMALLINT, b INTEGER, c BIGINT, d DECIMAL(20,0)")
	c.wantRows(got, "255,65535,4294967295,18446744073709551615")
	c.wantQuery("SELECT [255, NULL]::UTINYINT[], []::UBIGINT[]", "[255,null],[]")
}

// bodyBytes reads a query's messages, within the client's limit of 4 MiB each.
func (c client) bodyBytes(sql string) (total int) {
	stream, err := c.Client.Client.DoGet(c.ctx, c.endpoints(sql, 1)[0].Ticket)
	check(c.t, err)
	for {
		data, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return total
		}
		check(c.t, err)
		total += len(data.DataBody)
	}
}

func TestCompressionIsOptIn(t *testing.T) {
	const sql = "SELECT i % 10, 'some text' FROM range(50000) t(i)"
	c := serveLake(t).dial(t)
	for _, codec := range []string{"lz4", "zstd"} {
		compressed := c.withHeader("flightgate-compression", codec)
		c.wantRows(compressed.query(sql), c.query(sql).rows...)
		if got, plain := compressed.bodyBytes(sql), c.bodyBytes(sql); got > plain/2 {
			t.Errorf("%s sent %d bytes, against %d", codec, got, plain)
		}
	}
}

func TestWideRowsFitInMessages(t *testing.T) {
	c := serveLake(t).dial(t)
	for _, shape := range []string{"s", "[s]", "{'a': [s]}", "MAP {1: s}"} {
		if got := c.bodyBytes("SELECT " + shape + " FROM (SELECT repeat(i::VARCHAR, 1500000) s FROM range(10) t(i))"); got < 15_000_000 {
			t.Errorf("%s: got %d bytes", shape, got)
		}
	}
}

func TestColumnsNameTheirTable(t *testing.T) {
	c := serveLake(t).dial(t)
	for sql, want := range map[string]string{
		"FROM events": "events,events,events",
		"SELECT id + 1, e.name AS n, * FROM sales.orders e":     ",orders,orders,orders",
		"SELECT * REPLACE (1 AS id) FROM sales.orders":          ",",
		"WITH events AS (SELECT 1 AS id) SELECT id FROM events": "",
	} {
		var got []string
		for _, field := range c.query(sql).schema.Fields() {
			table, _ := field.Metadata.GetValue(flightsql.TableNameKey)
			got = append(got, table)
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s: got %q", sql, got)
		}
	}
}
