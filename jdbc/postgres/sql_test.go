package postgres

import (
	"context"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/source"
	"flightgate/pushdown"
	"flightgate/tests/remotesql"
)

func numeric(name string, precision, scale int32) attribute {
	return attribute{Name: name, OID: pgtype.NumericOID, Modifier: precision<<16 + scale + 4}
}

// ordersColumns are as describeColumns would give them.
var ordersColumns = []attribute{
	{Name: "id", OID: pgtype.Int8OID, NotNull: true, Indexed: true, Unique: true},
	{Name: "qty", OID: pgtype.Int4OID},
	numeric("price", 15, 2),
	{Name: "score", OID: pgtype.Float8OID},
	{Name: "paid", OID: pgtype.BoolOID},
	{Name: "note", OID: pgtype.TextOID},
	{Name: "email", OID: 90001, Base: "citext", Indexed: true},
	{Name: "bin", OID: pgtype.ByteaOID},
	{Name: "day", OID: pgtype.DateOID, Indexed: true},
	{Name: "ts", OID: pgtype.TimestampOID},
	{Name: "tz", OID: pgtype.TimestamptzOID},
}

var describedColumns = map[string][]attribute{
	"orders": ordersColumns, "ranged": ordersColumns, "dated": ordersColumns, "big": ordersColumns, "seen": ordersColumns,
	"kinds": {
		{Name: "small", OID: pgtype.Int2OID},
		{Name: "ratio", OID: pgtype.Float4OID},
		{Name: "wide", OID: pgtype.NumericOID, Modifier: -1},
		numeric("long", 38, 10),
		{Name: "padded", OID: pgtype.BPCharOID},
		{Name: "bytewise", OID: pgtype.TextOID, Bytewise: true},
		{Name: "caseless", OID: pgtype.TextOID, Inexact: true},
		{Name: "mood", OID: 90002, Base: "mood", Labels: []string{"sad", "glad"}},
		{Name: "address", OID: pgtype.InetOID, Base: "inet"},
		{Name: "positive", OID: pgtype.Int4OID, Qualified: "pg_catalog.int4", Domain: true},
		{Name: "uid", OID: pgtype.UUIDOID},
		{Name: "doc", OID: pgtype.JSONBOID},
		{Name: "clock", OID: pgtype.TimeOID},
		{Name: "span", OID: pgtype.IntervalOID},
		{Name: "tags", OID: pgtype.TextOID, Dimensions: 1},
	},
	"odd \"na`me": {{Name: "a \"b` c", OID: pgtype.Int4OID}, {Name: "c_0", OID: pgtype.TextOID}, {Name: "select", OID: pgtype.Int4OID}},
}

// offline is the dialect with a catalog in memory in place of a server.
type offline struct{ *database }

func (o offline) Connect(context.Context) (dialect.Conn, error) {
	return offlineConn{database: o.database}, nil
}

func (offline) Split(_ context.Context, plan dialect.Plan, _ string) ([]dialect.Part, error) {
	if len(plan.Ranges) > 0 {
		return plan.Ranges, nil
	}
	members := plan.Table.Data.(family)
	return layout{members[0], true}.cut(members, plan), nil
}

type offlineConn struct {
	dialect.Conn
	database *database
}

func (offlineConn) Close() error { return nil }

func (offlineConn) Survey(_ context.Context, columns []*dialect.Column, _ string) ([]dialect.Seen, int, error) {
	return slices.Repeat([]dialect.Seen{{Whole: 5, Scale: 2}}, len(columns)), 1, nil
}

func (c offlineConn) Describe(_ context.Context, name pushdown.TableName) (*dialect.Table, error) {
	heap := relation{Schema: name.Schema, Name: name.Table, Kind: "r", Heap: true, Readable: true, PageBytes: 8192, Bytes: 1 << 20}
	switch name.Table {
	case "big":
		heap.Bytes = 40 << 20
	case "seen":
		heap.Kind = "v"
	}
	table := &dialect.Table{Name: name, From: qualified(name), Data: family{heap}, Rows: heap.rows(), Bytes: heap.Bytes}
	for _, a := range describedColumns[name.Table] {
		table.Columns = append(table.Columns, c.database.column(a))
	}
	return table, nil
}

func TestRemoteSQL(t *testing.T) {
	sources := map[string]pushdown.Source{}
	for name, encoding := range map[string]string{"postgres": "UTF8", "win1252": "WIN1252"} {
		d := new(database)
		d.encoding.Store(&encoding)
		var err error
		if sources[name], err = source.New(offline{d}, jdbc.Options{Tables: map[string]jdbc.TableOptions{
			"ranged": {PartitionColumn: "qty", LowerBound: "0", UpperBound: "400", Partitions: 4},
			"dated":  {PartitionColumn: "day", LowerBound: "2024-01-01", UpperBound: "2024-12-31", Partitions: 3},
		}}); err != nil {
			t.Fatal(err)
		}
	}
	remotesql.Run(t, sources)
}
