package source

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	defaultPartitions = 8
	maxPartitions     = 10_000
)

// ranges cuts a table by its partition_column.
type ranges struct {
	table *table
	key   pushdown.Expr
	// cutter spells the ranges. They need only hold each row once, so it takes the key as its
	// index has it, which no value makes fail.
	cutter       sqlgen.Select
	domain       domain
	lower, upper *int64
	count        int
	extremes     atomic.Pointer[[2]int64] // the column's own bounds, once asked for
}

func checkPartitioning(o jdbc.TableOptions) error {
	if o.PartitionColumn == "" && o != (jdbc.TableOptions{Types: o.Types}) {
		return pushdown.Errorf(pushdown.InvalidArgument, "lower_bound, upper_bound and num_partitions need a partition_column")
	}
	if o.Partitions < 0 || o.Partitions > maxPartitions {
		return pushdown.Errorf(pushdown.InvalidArgument, "num_partitions is %d; it must be from 1 to %d", o.Partitions, maxPartitions)
	}
	return nil
}

// optionsFor prefers a qualified name to a bare one, and the exact case to another.
func optionsFor(all map[string]jdbc.TableOptions, name pushdown.TableName) jdbc.TableOptions {
	for _, wanted := range []string{spell(name), name.Table} {
		if key, ok := findName(all, wanted); ok {
			return all[key]
		}
	}
	return jdbc.TableOptions{}
}

func findName[V any](byName map[string]V, wanted string) (found string, ok bool) {
	if _, ok := byName[wanted]; ok {
		return wanted, true
	}
	for name := range byName {
		if strings.EqualFold(name, wanted) && (!ok || name < found) {
			found, ok = name, true
		}
	}
	return found, ok
}

func newRanges(t *table) (*ranges, error) {
	options := optionsFor(t.source.options.Tables, t.Name())
	if options.PartitionColumn == "" {
		return nil, nil
	}
	name, ok := findName(t.byName, options.PartitionColumn)
	if !ok {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "partition_column %q is not one of its columns", options.PartitionColumn)
	}
	term := t.byName[name].Term
	r := &ranges{table: t, key: pushdown.ColumnExpr(term.Type, name), count: cmp.Or(options.Partitions, defaultPartitions)}
	if r.domain, ok = domainOf(term.Type.Kind); !ok || term.Ordered == "" || term.SQL == "" {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "partition_column %q has type %s; choose an integer, date or timestamp column",
			name, t.byName[name].RemoteType)
	}
	if term.LooseRange {
		term = sqlgen.Plain(term.Loose, term.Type)
	}
	r.cutter = sqlgen.From(t.source.dialect, sqlgen.Table{Column: sqlgen.ByName(map[string]sqlgen.Term{name: term})})
	var err error
	if r.lower, err = r.domain.parse("lower_bound", options.LowerBound); err != nil {
		return nil, err
	}
	if r.upper, err = r.domain.parse("upper_bound", options.UpperBound); err != nil {
		return nil, err
	}
	if r.lower != nil && r.upper != nil && *r.lower > *r.upper {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "lower_bound %s is above upper_bound %s", options.LowerBound, options.UpperBound)
	}
	return r, nil
}

func (r *ranges) parts(ctx context.Context, within *pool.Snapshot, whole pushdown.Estimate) ([]dialect.Part, error) {
	lower, upper, err := r.bounds(ctx, within)
	if err != nil {
		return nil, err
	}
	// Leaving out a cut that the database cannot spell merges two ranges.
	cuts := slices.DeleteFunc(partitioning.Strides(lower, upper, r.count), func(cut int64) bool {
		return r.domain.clamp(cut) != cut || r.cutter.Predicate(r.against(pushdown.Less, cut)).Fit != pushdown.Exact
	})
	if len(cuts) == 0 {
		return nil, nil
	}
	parts := make([]dialect.Part, len(cuts)+1)
	count := int64(len(parts))
	for i := range parts {
		where := r.cutter.Predicate(r.between(cuts, i))
		if where.Fit != pushdown.Exact {
			return nil, nil
		}
		parts[i] = dialect.Part{
			Group: fmt.Sprint("range ", i), Where: where.SQL, Rows: whole.Rows / count, Bytes: whole.Bytes / count,
			Small: r.table.remote.Rows > 0 && whole.Bytes/count <= pool.StreamMemory,
		}
	}
	return parts, nil
}

// between selects the rows of one range. The first takes NULL keys too.
func (r *ranges) between(cuts []int64, i int) pushdown.Expr {
	switch i {
	case 0:
		return pushdown.Predicate(pushdown.Or, r.against(pushdown.Less, cuts[0]), pushdown.Predicate(pushdown.IsNull, r.key))
	case len(cuts):
		return r.against(pushdown.GreaterEqual, cuts[i-1])
	}
	return pushdown.Predicate(pushdown.And, r.against(pushdown.GreaterEqual, cuts[i-1]), r.against(pushdown.Less, cuts[i]))
}

func (r *ranges) against(op pushdown.Op, cut int64) pushdown.Expr {
	return pushdown.Predicate(op, r.key, pushdown.LiteralExpr(pushdown.IntValue(r.key.Type, cut)))
}

func (r *ranges) bounds(ctx context.Context, within *pool.Snapshot) (lower, upper int64, err error) {
	if r.lower != nil && r.upper != nil {
		return *r.lower, *r.upper, nil
	}
	extremes := r.extremes.Load()
	if extremes == nil {
		if extremes, err = r.findExtremes(ctx, within); err != nil {
			return 0, 0, err
		}
		r.extremes.Store(extremes)
	}
	return *cmp.Or(r.lower, &extremes[0]), *cmp.Or(r.upper, &extremes[1]), nil
}

// findExtremes gives zeros where there are none, which makes one range.
func (r *ranges) findExtremes(ctx context.Context, within *pool.Snapshot) (*[2]int64, error) {
	var extremes [2]int64
	grouped, fit := r.table.scan().WithAggregate(pushdown.Aggregate{Measures: []pushdown.Measure{
		{Func: pushdown.Min, Arg: &r.key, Type: r.key.Type}, {Func: pushdown.Max, Arg: &r.key, Type: r.key.Type},
	}})
	if fit == pushdown.Declined {
		return &extremes, nil
	}
	var readable dialect.Part
	if unfit := r.table.bare(r.key).Unfit; unfit != "" {
		readable.Where = "NOT (" + unfit + ")"
	}
	statement := grouped.(*scan).statement(readable, pushdown.ReadOptions{})
	return &extremes, r.table.run(ctx, within, statement, func(batch arrow.RecordBatch) error {
		defer batch.Release()
		for i, column := range batch.Columns() {
			if column.Len() > 0 {
				extremes[i] = r.domain.clampValue(pushdown.ValueAt(r.key.Type, column, 0))
			}
		}
		return nil
	})
}

// domain is the values at which a partition column can be cut.
type domain struct {
	least, most int64
	// ofTime converts a bound, and is nil for integers.
	ofTime func(time.Time) int64
}

func domainOf(kind pushdown.Kind) (domain, bool) {
	switch kind {
	case pushdown.Date:
		return calendar(func(t time.Time) int64 { return t.Truncate(24*time.Hour).Unix() / 86400 }), true
	case pushdown.Timestamp, pushdown.TimestampTZ:
		return calendar(time.Time.UnixMicro), true
	}
	least, most, ok := kind.Range()
	return domain{least: int64(least.LowBits()), most: int64(min(most.LowBits(), math.MaxInt64))}, ok
}

func calendar(ofTime func(time.Time) int64) domain {
	return domain{ofTime(time.Time{}), ofTime(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)), ofTime}
}

func (d domain) clamp(n int64) int64 { return min(max(n, d.least), d.most) }

func (d domain) clampValue(v pushdown.Value) int64 {
	if v.Type.Kind == pushdown.UBigInt && v.Int() < 0 {
		return d.most
	}
	return d.clamp(v.Int())
}

// parse reads the option of that name, and returns nil if it is not set.
func (d domain) parse(name, text string) (*int64, error) {
	if text == "" {
		return nil, nil
	}
	if d.ofTime == nil {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s %q is not a 64-bit integer", name, text)
		}
		return &n, nil
	}
	if at, err := parseTime(text); err == nil {
		return new(d.ofTime(at)), nil
	}
	return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s %q is not a date or timestamp such as 2024-01-31 or 2024-01-31 12:00:00", name, text)
}
