package remote

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/carrier"
	"flightgate/internal/decimals"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// Two types are not settled by an upstream's schema: the scale in which a wide
// decimal's values fit 38 digits, and an enum's labels, which come with its rows.
const (
	sampleRows   = 10_000
	sampleWithin = 5 * time.Second
)

// observed is what some values of a column show.
type observed struct {
	whole, scale int32 // the most digits before and after the point
	labels       []string
}

func findingsKey(name pushdown.TableName) string { return name.Schema + "." + name.Table }

// infer returns the fields, with the types that are taken from values. A sample
// that fails is no failure of the table, as other columns can still be read.
func (t *table) infer(ctx context.Context) []arrow.Field {
	fields := t.schema.Fields()
	var unknown []pushdown.Path
	for _, field := range fields {
		if _, known := t.knownScale(field.Name); t.recast[field.Name].inferred && !known {
			unknown = append(unknown, pushdown.Path{field.Name})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, sampleWithin)
	defer cancel()
	sample, err := t.observe(ctx, unknown, sampleRows)
	for i, field := range fields {
		switch how, seen := t.recast[field.Name], sample[field.Name]; {
		case !how.inferred:
		case isWideDecimal(how.given.Type):
			if seen != nil && err == nil {
				t.recordScale(field.Name, min(seen.scale, max(decimals.MaxPrecision-seen.whole, 0)))
			}
			scale, _ := t.knownScale(field.Name)
			fields[i] = decimalOf(field.Name, scale)
		case err != nil:
			fields[i] = pushdown.Unreadable(field, "its labels could not be fetched; try again later, or declare it VARCHAR with the option types")
		default:
			fields[i] = pushdown.EnumOf(seen.labels...).Field(field.Name)
		}
	}
	return fields
}

func decimalOf(name string, scale int32) arrow.Field {
	return pushdown.Type{Kind: pushdown.Decimal, Precision: decimals.MaxPrecision, Scale: scale}.Field(name)
}

// recordScale ties a finding to the upstream's type, so that it ends with that.
func (t *table) recordScale(column string, scale int32) {
	t.source.options.Findings.Add(findingsKey(t.name), inference.Found(t.recast[column].given.Type.String(), decimalOf(column, scale)))
}

func (t *table) knownScale(column string) (scale int32, known bool) {
	how := t.recast[column]
	if !how.inferred || !isWideDecimal(how.given.Type) {
		return 0, false
	}
	for _, finding := range t.source.options.Findings.Of(findingsKey(t.name)) {
		for _, field := range finding.Fields() {
			if field.Name == column && finding.Origin == how.given.Type.String() {
				scale, known = max(scale, pushdown.TypeOf(field).Scale), true
			}
		}
	}
	return scale, known || valuesType(how.given.Type).(arrow.DecimalType).GetScale() <= 0
}

// widen follows a decimal that did not fit. It reads the whole column, so that
// only one query fails.
func (t *table) widen(ctx context.Context, column arrow.Field) error {
	all, err := t.observe(ctx, []pushdown.Path{{column.Name}}, pushdown.AllRows)
	if err != nil {
		return err
	}
	seen, scale := all[column.Name], pushdown.TypeOf(column).Scale
	if seen.whole+max(seen.scale, scale) > decimals.MaxPrecision {
		return t.misfit(column, pushdown.Errorf(pushdown.OutOfRange, "its values need more than the %d digits of a DECIMAL", decimals.MaxPrecision))
	}
	t.recordScale(column.Name, seen.scale)
	return t.source.errorf(pushdown.FailedPrecondition, "table %s: %v", t.name.Table,
		inference.Outgrown("column %q has values with %d digits after the point", column.Name, seen.scale))
}

// observe reads some columns until it has had this many rows.
func (t *table) observe(ctx context.Context, columns []pushdown.Path, rows int64) (all map[string]*observed, err error) {
	if len(columns) == 0 {
		return nil, nil
	}
	defer pushdown.Recover(&err)
	s, all := t.Scan().(scan), map[string]*observed{}
	s.columns = columns
	for _, path := range columns {
		all[path[0]] = &observed{}
	}
	if limited, fit := s.WithLimit(pushdown.Limit{Rows: rows}); fit == pushdown.Exact && rows != pushdown.AllRows {
		s = limited.(scan)
	}
	plan, err := s.plan(ctx)
	if err != nil {
		return all, err
	}
	r := newReader(s, t.source.read(ctx, plan.Endpoints, false, pushdown.ReadOptions{Allocator: memory.DefaultAllocator}), 0)
	defer r.stream.close()
	for r.rows < rows {
		batch, err := r.nextAsSent()
		for i := 0; err == nil && i < len(r.picks); i++ {
			err = all[columns[i][0]].add(batch.Column(r.picks[i].column), r.picks[i].sent)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return all, err
		}
	}
	return all, nil
}

func (o *observed) add(values arrow.Array, sent arrow.Field) error {
	if !isWideDecimal(values.DataType()) {
		o.labels = labelsOf(values)
		return nil
	}
	c := carrier.Converter{Allocator: memory.DefaultAllocator}
	defer c.Release()
	data, err := c.Convert(values.Data(), sent)
	if err != nil {
		return err
	}
	texts := c.Array(data).(*array.String)
	for row := range texts.Len() {
		whole, fraction, _ := strings.Cut(texts.Value(row), ".")
		o.whole = max(o.whole, int32(len(strings.TrimLeft(whole, "-0"))))
		o.scale = max(o.scale, int32(len(strings.TrimRight(fraction, "0"))))
	}
	return nil
}

// labelsOf returns a dictionary's entries in their order.
func labelsOf(values arrow.Array) (labels []string) {
	if dictionary, ok := values.(*array.Dictionary); ok {
		for entry := range dictionary.Dictionary().Len() {
			if dictionary.Dictionary().IsValid(entry) {
				labels = append(labels, textAt(dictionary.Dictionary(), entry))
			}
		}
	}
	return labels
}

// checkLabels refuses an enum's values if they come in another order than its type has.
func (t *table) checkLabels(values arrow.Array, column arrow.Field) error {
	if labels := labelsOf(values); values.NullN() < values.Len() && !slices.Equal(labels, pushdown.TypeOf(column).Labels()) {
		return t.changed("column %q has other labels (if they differ from batch to batch, declare it VARCHAR with the option types)", column.Name)
	}
	return nil
}
