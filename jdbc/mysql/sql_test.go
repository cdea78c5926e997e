package mysql

import (
	"context"
	"slices"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/source"
	"flightgate/pushdown"
	"flightgate/tests/remotesql"
)

func declared(name, full string) declaration {
	base, _, _ := strings.Cut(strings.Fields(full)[0], "(")
	return declaration{name: name, base: base, full: full}
}

func declaredText(name, full, charset string, length int64) declaration {
	d := declared(name, full)
	d.charset, d.length = charset, length
	return d
}

// ordersColumns are as information_schema would give them.
var ordersColumns = []declaration{
	{name: "id", base: "bigint", full: "bigint", notNull: true},
	declared("qty", "int"),
	{name: "price", base: "decimal", full: "decimal(15,2)", precision: 15, scale: 2},
	declared("score", "double"),
	declared("paid", "tinyint(1)"),
	declaredText("note", "text", "utf8mb4", 65535),
	declaredText("email", "varchar(99)", "latin1", 99),
	declaredText("bin", "varbinary(16)", "", 16),
	declared("day", "date"),
	declared("ts", "datetime(6)"),
	declared("tz", "timestamp(6)"),
}

var describedColumns = map[string][]declaration{
	"orders": ordersColumns, "ranged": ordersColumns, "dated": ordersColumns,
	"kinds": {
		declared("small", "smallint"),
		declared("huge", "bigint unsigned"),
		declared("tiny", "tinyint unsigned"),
		declared("ratio", "float"),
		declared("fixed", "double(8,2)"),
		{name: "wide", base: "decimal", full: "decimal(50,2)", precision: 50, scale: 2},
		{name: "long", base: "decimal", full: "decimal(38,10)", precision: 38, scale: 10},
		{name: "bits", base: "bit", full: "bit(8)", precision: 8},
		declared("yr", "year"),
		declaredText("essay", "longtext", "utf8mb4", 1<<32-1),
		declaredText("mood", "enum('glad','sad')", "utf8mb4", 4),
		declaredText("narrow", "varchar(9)", "utf8mb3", 9),
		declaredText("kanji", "varchar(9)", "sjis", 9),
		declared("address", "inet6"),
		declared("uid", "uuid"),
		declared("doc", "json"),
		declared("span", "time"),
		declared("shape", "geometry"),
	},
	"odd \"na`me": {declared("a \"b` c", "int"), declaredText("c_0", "text", "utf8mb4", 99), declared("select", "int")},
}

// offline is the dialect with a catalog in memory in place of a server.
type offline struct{ *server }

func (offline) Connect(context.Context) (dialect.Conn, error) { return offlineConn{}, nil }

type offlineConn struct{ dialect.Conn }

func (offlineConn) Close() error { return nil }

func (offlineConn) Survey(_ context.Context, columns []*dialect.Column, _ string) ([]dialect.Seen, int, error) {
	return slices.Repeat([]dialect.Seen{{Whole: 5, Scale: 2}}, len(columns)), 1, nil
}

func (offlineConn) Describe(_ context.Context, name pushdown.TableName) (*dialect.Table, error) {
	table := &dialect.Table{Name: name, From: qualified(name), Data: engine("InnoDB"), Rows: 10_000, Bytes: 1 << 20}
	for _, d := range describedColumns[name.Table] {
		column := d.column(true)
		column.Indexed, column.Unique = d.name == "id", d.name == "id"
		table.Columns = append(table.Columns, column)
	}
	return table, nil
}

func TestRemoteSQL(t *testing.T) {
	shop, err := source.New(offline{&server{database: "shop"}}, jdbc.Options{Tables: map[string]jdbc.TableOptions{
		"ranged": {PartitionColumn: "qty", LowerBound: "0", UpperBound: "400", Partitions: 4},
		"dated":  {PartitionColumn: "day", LowerBound: "2024-01-01", UpperBound: "2024-12-31", Partitions: 3},
	}})
	if err != nil {
		t.Fatal(err)
	}
	remotesql.Run(t, map[string]pushdown.Source{"mysql": shop})
}
