package query

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/exec"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

func kindField(name string, kind pushdown.Kind) arrow.Field {
	return pushdown.Type{Kind: kind}.Field(name)
}

func priceField(name string) arrow.Field {
	return pushdown.Type{Kind: pushdown.Decimal, Precision: 15, Scale: 2}.Field(name)
}

var plannedTables = map[string][]arrow.Field{
	"lineitem": {
		kindField("l_orderkey", pushdown.BigInt), priceField("l_quantity"), priceField("l_extendedprice"),
		priceField("l_discount"), priceField("l_tax"), kindField("l_returnflag", pushdown.Varchar),
		kindField("l_linestatus", pushdown.Varchar), kindField("l_shipdate", pushdown.Date), kindField("l_comment", pushdown.Varchar),
	},
	"hosts": {
		kindField("id", pushdown.BigInt), kindField("name", pushdown.Varchar), pushdown.EnumOf("low", "medium", "high").Field("load"),
		pushdown.OpaqueOf("inet", true).Field("ip"), pushdown.OpaqueOf("citext", false).Field("owner"),
	},
	"labelled": {kindField("id", pushdown.BigInt), pushdown.OpaqueLabels("enum").Field("size")},
	"mixed":    {kindField("id", pushdown.BigInt), pushdown.Unreadable(kindField("clash", pushdown.Varchar), "set the option types")},
	"orders": {
		kindField("id", pushdown.BigInt), kindField("qty", pushdown.Integer), kindField("note", pushdown.Varchar),
		kindField("paid", pushdown.Boolean), kindField("at", pushdown.TimestampTZ), kindField("score", pushdown.Double),
		{Name: "ship", Nullable: true, Type: arrow.StructOf(kindField("city", pushdown.Varchar), kindField("zip", pushdown.Integer))},
		{Name: "tags", Nullable: true, Type: arrow.ListOf(arrow.BinaryTypes.String)},
	},
}

// claimSource takes whatever work it claims to, and has no rows. With a claim
// of Declined it has none of the optional interfaces.
type claimSource struct{ claim pushdown.Fit }

func (claimSource) DefaultSchema() string { return "main" }
func (claimSource) Close() error          { return nil }

func (claimSource) Tables(context.Context) ([]pushdown.TableName, error) {
	return []pushdown.TableName{{Schema: "main", Table: "lineitem"}, {Schema: "main", Table: "orders"}}, nil
}

func (s claimSource) Table(_ context.Context, name pushdown.TableName) (pushdown.Table, error) {
	fields, ok := plannedTables[name.Table]
	if !ok || name.Schema != "main" {
		return nil, pushdown.Errorf(pushdown.NotFound, "no such table")
	}
	return bareScan{name, arrow.NewSchema(fields, nil), s.claim, 3}, nil
}

// keyedSource has a large lineitem that wants a join's keys.
type keyedSource struct{ claimSource }

func (s keyedSource) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	table, err := s.claimSource.Table(ctx, name)
	if err != nil || name.Table != "lineitem" {
		return table, err
	}
	return keyedScan{table.(bareScan)}, nil
}

type keyedScan struct{ bareScan }

func (s keyedScan) Scan() pushdown.Scan       { return s }
func (keyedScan) WantsKeys(pushdown.Expr) int { return 100 }

func (keyedScan) Estimate(context.Context, pushdown.PlanOptions) (pushdown.Estimate, error) {
	return pushdown.Estimate{Rows: 1_000_000}, nil
}

type bareScan struct {
	name   pushdown.TableName
	schema *arrow.Schema
	claim  pushdown.Fit
	splits int
}

func (s bareScan) Name() pushdown.TableName { return s.name }
func (s bareScan) Schema() *arrow.Schema    { return s.schema }

func (s bareScan) Scan() pushdown.Scan {
	if s.claim == pushdown.Declined {
		return s
	}
	return claimScan{s}
}

func (s bareScan) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		for i := 0; i < s.splits && yield(pushdown.Split{Group: fmt.Sprint(i), Rows: 10, Bytes: 100}, nil); i++ {
			continue
		}
	}
}

func (bareScan) Open(context.Context, pushdown.Split, pushdown.ReadOptions) (pushdown.Reader, error) {
	return pushdown.ReaderOf(), nil
}

type claimScan struct{ bareScan }

func (s claimScan) Describe([]pushdown.Split) pushdown.Description {
	return pushdown.Description{Repeatable: true}
}

func (s claimScan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) { return s, sample.System }

// WithFilters is exact for simple filters, and otherwise as claimed.
func (s claimScan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	var fits []pushdown.Fit
	for _, filter := range filters {
		if filter.IsSimple() {
			fits = append(fits, pushdown.Exact)
		} else {
			fits = append(fits, s.claim)
		}
	}
	return s, fits
}

func (s claimScan) settled() claimScan {
	if s.claim == pushdown.Exact {
		s.splits = 1
	}
	return s
}

func (s claimScan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	s.schema = aggregate.Schema()
	return s.settled(), s.claim
}

func (s claimScan) WithLimit(pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	return s.settled(), s.claim
}

func (s claimScan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	var fields []arrow.Field
	for _, path := range columns {
		field, _ := path.Find(s.schema.Fields())
		fields = append(fields, field)
	}
	s.schema = arrow.NewSchema(fields, nil)
	return s
}

func newService(t *testing.T) *Service {
	t.Helper()
	tables, err := catalog.New(
		catalog.Mount{Name: "partial", Source: claimSource{pushdown.Superset}},
		catalog.Mount{Name: "complete", Source: claimSource{pushdown.Exact}},
		catalog.Mount{Name: "keyed", Source: keyedSource{claimSource{pushdown.Superset}}},
		catalog.Mount{Name: "bare", Source: claimSource{pushdown.Declined}},
	)
	if err != nil {
		t.Fatal(err)
	}
	allocator := memory.NewCheckedAllocator(exec.Pool{})
	service, err := New(Options{Catalog: tables, Allocator: allocator, SpillDir: t.TempDir(), Limits: limits.NewLive(limits.Limits{QueryMemory: 100 << 20})})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		service.Close()
		allocator.AssertSize(t, 0)
	})
	return service
}

// lines is a sink that prints each row.
type lines struct {
	rows    []string
	largest int64
}

func (*lines) Start(*arrow.Schema) error { return nil }

func (l *lines) Write(batch arrow.RecordBatch) error {
	l.largest = max(l.largest, result.Bytes(batch))
	for row := range int(batch.NumRows()) {
		var cells []string
		for _, column := range batch.Columns() {
			cells = append(cells, strings.Clone(column.ValueStr(row)))
		}
		l.rows = append(l.rows, strings.Join(cells, " | "))
	}
	return nil
}

func run(t *testing.T, service *Service, request bind.Request) (*lines, error) {
	t.Helper()
	return runWith(t, service, service.Plan, request)
}

func runWith(t *testing.T, service *Service, planQuery func(context.Context, bind.Request) (Plan, error), request bind.Request) (*lines, error) {
	t.Helper()
	plan, err := planQuery(t.Context(), request)
	result := &lines{}
	for _, endpoint := range plan.Endpoints {
		if err == nil {
			err = service.Read(t.Context(), auth.Principal{}, nil, endpoint, result)
		}
	}
	return result, err
}
