package fileformat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/fileformat/internal/scan"
	"flightgate/pushdown"
)

var countRows = pushdown.Measure{Func: pushdown.Count, Type: bigint}

func measure(function pushdown.Function, arg pushdown.Expr) pushdown.Measure {
	if function == pushdown.Count {
		return pushdown.Measure{Func: function, Arg: &arg, Type: bigint}
	}
	return pushdown.Measure{Func: function, Arg: &arg, Type: arg.Type}
}

func (l *lake) aggregated(s *scan.Scan, keys []pushdown.Expr, measures ...pushdown.Measure) pushdown.Scan {
	l.Helper()
	aggregated, fit := s.WithAggregate(pushdown.Aggregate{Keys: keys, Measures: measures})
	l.equal(fit == pushdown.Superset, "true")
	return aggregated
}

// uncached serves the lake with room for only one footer.
func (l *lake) uncached() *Source { return l.serve(".", Options{CacheBytes: 1}) }

func TestPruning(t *testing.T) {
	l := newLake(t)
	l.days(2 * blockPartitions)
	l.ids("t/day=__HIVE_DEFAULT_PARTITION__/f.parquet", 0)
	source, counters := l.uncached(), &pushdown.Counters{}
	s := l.scan(source, is(day, pushdown.Equal, 99), is(id, pushdown.Greater, 992))
	rows, err := l.try(s, pushdown.PlanOptions{Counters: counters})
	l.must(err)
	l.equal(rows, "[993/99]")
	l.equal(l.takeOpened(), "[t/day=99/f.parquet]")
	totals := counters.Totals()
	l.equal(totals[pushdown.BytesRead] > 0, "true")
	delete(totals, pushdown.BytesRead)
	l.equal(totals, "map[files_read:1 files_total:129 partitions_read:1 partitions_total:129 "+
		"row_groups_read:1 row_groups_total:2 schema_files:129]")
	l.equal(s.Describe(nil).Details[1:], "[{partitions 1 of 129} {reader columnar}]")

	l.equal(l.rows(l.scan(source, pushdown.Predicate(pushdown.IsNull, day))), "[0/(null)]")
	mixed := pushdown.Predicate(pushdown.Or, is(day, pushdown.Equal, 1),
		pushdown.Predicate(pushdown.And, is(day, pushdown.Equal, 2), is(id, pushdown.Equal, 21)))
	l.equal(l.rows(l.scan(source, mixed)), "[10/1 11/1 12/1 13/1 21/2]")
	l.equal(l.takeOpened(), "[t/day=1/f.parquet t/day=2/f.parquet]")
	l.equal(len(l.rows(l.scan(source, is(day, pushdown.Equal, 3)).WithColumns(nil))), "4")
	splits, err := l.splits(l.scan(source, is(id, pushdown.Less, 0)), pushdown.PlanOptions{})
	l.equal(fmt.Sprint(splits, err), "[] <nil>")
}

func TestEvaluatedFilters(t *testing.T) {
	l := newLake(t)
	l.days(5)
	odd := func(column pushdown.Expr) pushdown.Expr {
		return pushdown.Expr{Op: pushdown.Call, Func: "odd", Args: []pushdown.Expr{column}}
	}
	var offered []int32
	options := pushdown.PlanOptions{Evaluate: func(_ context.Context, _ []pushdown.Expr, rows arrow.RecordBatch) (keep []bool, _ error) {
		for _, d := range rows.Column(0).(*array.Int32).Int32Values() {
			offered, keep = append(offered, d), append(keep, d%2 == 1)
		}
		return keep, nil
	}}
	source := l.uncached()
	s := l.scan(source, odd(day), is(day, pushdown.Less, 3))
	estimate, err := s.Estimate(t.Context(), options)
	l.must(err)
	l.equal(fmt.Sprint(estimate.Rows, estimate.TableRows, l.takeOpened()), "4 20 []")
	rows, err := l.try(s, options)
	l.must(err)
	l.equal(fmt.Sprint(rows, offered), "[10/1 11/1 12/1 13/1] [1 2]")

	_, fits := s.WithFilters([]pushdown.Expr{odd(id), is(pushdown.ColumnExpr(integer, "id"), pushdown.Equal, 1)})
	l.equal(fits, "[0 0]")
	splits, err := l.splits(l.scan(source), options)
	l.must(err)
	_, err = l.read(s, splits, nil)
	l.fails(err, pushdown.Internal, "odd")
}

func TestFiltersThatArriveLater(t *testing.T) {
	l := newLake(t)
	l.days(4)
	s := l.scan(l.uncached())
	splits, err := l.splits(s, pushdown.PlanOptions{FiltersLater: true})
	l.must(err)
	l.equal(l.takeOpened(), "[]")
	later, _ := s.WithFilters([]pushdown.Expr{is(day, pushdown.Equal, 2), is(id, pushdown.NotEqual, 22)})
	rows, err := l.read(later, splits, nil)
	l.must(err)
	l.equal(fmt.Sprint(rows, l.takeOpened()), "[20/2 21/2 23/2] [t/day=2/f.parquet]")
}

func TestByteRangesHoldEachRowOnce(t *testing.T) {
	l := newLake(t)
	l.days(1)
	s := l.scan(l.serve(".", Options{}))
	file, values := s.Table().Files[0], s.Table().Partitions[0].Values
	part := func(end string, cut int64) map[string]any {
		return map[string]any{"path": file.Path, "size": file.Size, "version": file.Version, end: cut}
	}
	for cut := int64(1); cut < file.Size; cut += 7 {
		data, err := json.Marshal(map[string]any{"parts": []any{part("to", cut), part("from", cut)}, "values": values})
		l.must(err)
		rows, err := l.read(s, []pushdown.Split{{Data: data}}, nil)
		l.equal(fmt.Sprint(rows, err), "[10/1 11/1 12/1 13/1] <nil>")
	}
}

func TestAggregates(t *testing.T) {
	l := newLake(t)
	l.days(1)
	fields := []arrow.Field{bigint.Field("id"), double.Field("x")}
	l.write("t/day=2/f.parquet", `{},{},{"id":7},{}`, fields...)
	l.put("t/day=3/f.parquet", l.encode(`{"id":30},{}`, fields, arrowparquet.WithStats(false)))
	source, keys := l.serve(".", Options{}), []pushdown.Expr{day}
	all := l.aggregated(l.scan(source), keys, countRows, measure(pushdown.Count, id),
		measure(pushdown.Min, id), measure(pushdown.Max, id), measure(pushdown.Max, day))
	l.equal(slices.Sorted(slices.Values(l.rows(all))), "[1/4/4/10/13/1 2/4/1/7/7/2 "+
		"3/1/0/(null)/(null)/3 3/1/1/30/30/3]")
	l.equal(l.takeOpened(), "[t/day=3/f.parquet]")

	splits, err := l.splits(l.aggregated(l.scan(source), nil, countRows), pushdown.PlanOptions{})
	l.equal(fmt.Sprint(len(splits), err), "1 <nil>")
	filtered := l.scan(source, is(id, pushdown.Greater, 10), is(id, pushdown.Less, 30))
	l.equal(l.rows(l.aggregated(filtered, keys, countRows)), "[1/1 1/2]")

	distinct := measure(pushdown.Count, day)
	distinct.Distinct = true
	for s, aggregates := range map[*scan.Scan][]pushdown.Aggregate{
		filtered: {{Measures: []pushdown.Measure{measure(pushdown.Min, id)}}},
		l.scan(source): {
			{Keys: []pushdown.Expr{id}},
			{Measures: []pushdown.Measure{distinct}},
			{Measures: []pushdown.Measure{measure(pushdown.Sum, id)}},
			{Measures: []pushdown.Measure{measure(pushdown.Max, pushdown.ColumnExpr(double, "x"))}},
		},
	} {
		for _, aggregate := range aggregates {
			if _, fit := s.WithAggregate(aggregate); fit != pushdown.Declined {
				t.Errorf("%s was taken", aggregate)
			}
		}
	}
}

func TestLimitOpensOnlyWhatItNeeds(t *testing.T) {
	l := newLake(t)
	l.days(9)
	source := l.uncached()
	limited, _ := l.scan(source).WithLimit(pushdown.Limit{Rows: 3, Offset: 2})
	l.equal(l.rows(limited), "[10/1 11/1 12/1 13/1 20/2 21/2]")
	l.equal(l.takeOpened(), "[t/day=1/f.parquet t/day=2/f.parquet]")
	limited, _ = l.scan(source, is(id, pushdown.Greater, 82)).WithLimit(pushdown.Limit{Rows: 2})
	l.equal(l.rows(limited), "[83/8 90/9 91/9]")
}

func TestSampleDrawsWholeRowGroups(t *testing.T) {
	l := newLake(t)
	l.days(100)
	s := l.scan(l.serve(".", Options{}))
	draw := func(seed int64) []string {
		sampled, ok := s.WithSample(pushdown.Sample{Percent: 25, System: true, Seed: seed})
		l.equal(ok, "true")
		return l.rows(sampled)
	}
	rows := draw(1)
	if len(rows) < 60 || len(rows) > 140 || len(rows)%2 != 0 || !slices.Equal(rows, draw(1)) || slices.Equal(rows, draw(2)) {
		t.Errorf("a quarter of 400 rows gave %v", rows)
	}
	for _, sample := range []pushdown.Sample{{Percent: 25}, {Percent: 1, System: true}} {
		if _, ok := s.WithSample(sample); ok {
			t.Errorf("%v was taken", sample)
		}
	}
}
