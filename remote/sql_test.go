package remote

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
	"flightgate/tests/remotesql"
)

func field(name string, kind pushdown.Kind) arrow.Field { return pushdown.Type{Kind: kind}.Field(name) }

func decimalField(name string, precision, scale int32) arrow.Field {
	return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: scale}.Field(name)
}

var ordersFields = []arrow.Field{
	field("id", pushdown.BigInt), field("qty", pushdown.Integer), decimalField("price", 15, 2), field("score", pushdown.Double),
	field("paid", pushdown.Boolean), field("note", pushdown.Varchar), field("email", pushdown.Varchar), field("bin", pushdown.Blob),
	field("day", pushdown.Date), field("ts", pushdown.Timestamp), field("tz", pushdown.TimestampTZ),
}

var describedFields = map[string][]arrow.Field{
	"orders": ordersFields, "seen": ordersFields,
	"kinds": {
		field("huge", pushdown.UBigInt), field("ratio", pushdown.Float), decimalField("long", 38, 10), field("uid", pushdown.UUID),
		field("nanos", pushdown.TimestampNS), field("span", pushdown.Interval), field("converted", pushdown.BigInt),
		{Name: "ship", Nullable: true, Type: arrow.StructOf(field("city", pushdown.Varchar), field("it's", pushdown.Integer))},
		{Name: "tags", Nullable: true, Type: arrow.ListOfField(field("item", pushdown.Varchar))},
		{Name: "visits", Nullable: true, Type: arrow.ListOfField(field("item", pushdown.TimestampTZ))},
	},
	"odd \"na`me": {field("a \"b` c", pushdown.Integer), field("c_0", pushdown.Varchar), field("select", pushdown.Integer)},
}

// offline is a source with its tables in memory in place of an upstream.
type offline struct {
	*source
	dialect dialect
}

func (offline) Close() error { return nil }

func (o offline) Table(_ context.Context, name pushdown.TableName) (pushdown.Table, error) {
	return offlineTable{&table{
		listed: listed{name: name, isView: name.Table == "seen"}, source: o.source, dialect: o.dialect,
		from: o.dialect.qualify("shop", name.Table), schema: arrow.NewSchema(describedFields[name.Table], nil),
		altered: map[string]bool{"converted": true},
	}}, nil
}

type offlineTable struct{ *table }

func (t offlineTable) Scan() pushdown.Scan { return offlineScan{t.table.Scan().(scan)} }

// offlineScan has no estimate, for which a scan would ask the upstream.
type offlineScan struct{ scan }

func (offlineScan) Estimate(context.Context, pushdown.PlanOptions) (pushdown.Estimate, error) {
	return pushdown.Estimate{}, nil
}

func stillOffline[T any](s pushdown.Scan, answer T) (pushdown.Scan, T) {
	return offlineScan{s.(scan)}, answer
}

func (s offlineScan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	return stillOffline(s.scan.WithSample(sample))
}

func (s offlineScan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	return stillOffline(s.scan.WithFilters(filters))
}

func (s offlineScan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	return stillOffline(s.scan.WithAggregate(aggregate))
}

func (s offlineScan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	return stillOffline(s.scan.WithLimit(limit))
}

func (s offlineScan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	return offlineScan{s.scan.WithColumns(columns).(scan)}
}

func TestRemoteSQL(t *testing.T) {
	sources := map[string]pushdown.Source{"backticks": offline{new(source), dialect{quote: "`"}}}
	for name, d := range dialects {
		sources[name] = offline{new(source), d}
	}
	remotesql.Run(t, sources)
}
