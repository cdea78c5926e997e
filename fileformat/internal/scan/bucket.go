package scan

import (
	"fmt"
	"math"
	"slices"

	"flightgate/fileformat/formats"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// maxBucketKeys is the most combinations of values that are hashed for a scan.
const maxBucketKeys = 100_000

// bucketChoice is the buckets that a scan's filters can match.
type bucketChoice struct {
	wanted map[int]bool // nil for all
	note   string       // for EXPLAIN
}

func (c bucketChoice) keeps(file string) bool {
	if c.wanted == nil {
		return true
	}
	id, ok := partitioning.BucketOfFile(file)
	return !ok || c.wanted[id]
}

// bucketColumns returns nil unless the table's options name stored columns.
func (t Table) bucketColumns() (columns []pushdown.Expr) {
	for _, name := range t.Options.BucketBy {
		at := pushdown.FindColumn(t.Schema(), name)
		// A file without a footer does not say which types were hashed.
		if at < 0 || !t.HasFooters() || t.isKey(pushdown.Path{t.Schema().Field(at).Name}) || t.Options.Retypes(t.Schema().Field(at)) {
			return nil
		}
		columns = append(columns, pushdown.ColumnExpr(pushdown.TypeOf(t.Schema().Field(at)), t.Schema().Field(at).Name))
	}
	return columns
}

func (s *Scan) chooseBuckets() bucketChoice {
	count, columns := s.table.Options.Buckets, s.table.bucketColumns()
	if count == 0 {
		return bucketChoice{}
	}
	all := func(why string) bucketChoice { return bucketChoice{note: fmt.Sprintf("all %d%s", count, why)} }
	if columns == nil {
		return all(", as bucket_by does not name columns of " + formats.Default.Title + " files")
	}
	keys := [][]pushdown.Value{nil}
	for _, column := range columns {
		values, listed := valuesAllowed(pushdown.Predicate(pushdown.And, s.filters...), column)
		if !listed {
			return all("")
		}
		forms, known := s.table.writtenForms(column, values)
		if !known {
			return all(", as the type that was hashed is not known")
		}
		if len(keys)*len(forms) > maxBucketKeys {
			return all("")
		}
		keys = product(keys, forms)
	}
	for _, file := range s.table.Files {
		if id, ok := partitioning.BucketOfFile(file.Path); ok && id >= count {
			return all(fmt.Sprintf(", as %q shows that there are more; correct the option buckets", file.Path))
		}
	}
	wanted := map[int]bool{}
	for _, key := range keys {
		id, ok := partitioning.Bucket(key, count)
		if !ok {
			return all(", as Spark has no such type")
		}
		wanted[id] = true
	}
	return bucketChoice{wanted, fmt.Sprintf("%d of %d", len(wanted), count)}
}

func product(keys [][]pushdown.Value, values []pushdown.Value) (longer [][]pushdown.Value) {
	for _, key := range keys {
		for _, value := range values {
			longer = append(longer, append(slices.Clip(key), value))
		}
	}
	return longer
}

// valuesAllowed lists all that a column can be in a row that matches a simple
// filter, if that is a list.
func valuesAllowed(e, column pushdown.Expr) (values []pushdown.Value, listed bool) {
	switch {
	case e.Op == pushdown.And:
		for _, arg := range e.Args {
			if own, ok := valuesAllowed(arg, column); ok && (!listed || len(own) < len(values)) {
				values, listed = own, true
			}
		}
		return values, listed
	case e.Op == pushdown.Or:
		for _, arg := range e.Args {
			own, ok := valuesAllowed(arg, column)
			if !ok {
				return nil, false
			}
			values = append(values, own...)
		}
		return values, true
	case !slices.Equal(e.Args[0].Path, column.Path):
	case e.Op == pushdown.IsNull:
		return []pushdown.Value{pushdown.NullValue(column.Type)}, true
	case e.Op == pushdown.Equal, e.Op == pushdown.In:
		for _, arg := range e.Args[1:] {
			values = append(values, arg.Value)
		}
		return values, true
	}
	return nil, false
}

// writtenForms returns the values in every type that a file may have hashed
// them as, since the table's type may be wider than a file's.
func (t Table) writtenForms(column pushdown.Expr, values []pushdown.Value) (forms []pushdown.Value, known bool) {
	types, known := t.writtenTypes(column)
	for _, as := range types {
		for _, value := range values {
			form, ok := asWritten(value, as)
			forms, known = append(forms, form), known && ok
		}
	}
	return forms, known
}

func (t Table) writtenTypes(column pushdown.Expr) (types []pushdown.Type, known bool) {
	add := func(as pushdown.Type) {
		if !slices.Contains(types, as) {
			types = append(types, as)
		}
	}
	for _, file := range t.Shapes() {
		at := pushdown.FindColumn(file.Schema, column.Path[0])
		if at < 0 {
			return nil, false
		}
		add(pushdown.TypeOf(file.Schema.Field(at)))
	}
	if len(t.Sample) == len(t.Whole.Files) {
		return types, true
	}
	// The other files may have any type that widens to the table's.
	add(column.Type)
	switch column.Type.Kind {
	case pushdown.Double:
		add(pushdown.Type{Kind: pushdown.Float})
		add(pushdown.Type{Kind: pushdown.BigInt})
		fallthrough
	case pushdown.BigInt, pushdown.Float:
		add(pushdown.Type{Kind: pushdown.Integer})
	case pushdown.Decimal:
		return nil, false
	}
	return types, true
}

// asWritten converts a value to a narrower type. One that the type cannot hold
// is in no such file, so it may become anything.
func asWritten(value pushdown.Value, as pushdown.Type) (pushdown.Value, bool) {
	from := value.Type
	isInstant := func(t pushdown.Type) bool { return t.Kind == pushdown.Timestamp || t.Kind == pushdown.TimestampTZ }
	switch {
	case value.Null, from == as:
		return value, true
	case from.Kind.IsBytes() && as.Kind.IsBytes(), isInstant(from) && isInstant(as):
		value.Type = as
		return value, true
	case from.Kind.IsFloat() && as.Kind.IsFloat():
		return pushdown.FloatValue(as, value.Float()), true
	case from.Kind.IsFloat() && as.Kind.IsInteger():
		return pushdown.IntValue(as, int64(value.Float())), !(math.Abs(value.Float()) >= 1<<53)
	case isExact(from) && isExact(as) && from.Scale >= as.Scale:
		return pushdown.WideValue(as, value.Wide().ReduceScaleBy(from.Scale-as.Scale, false)), true
	}
	return value, false
}

func isExact(t pushdown.Type) bool { return t.Kind.IsInteger() || t.Kind == pushdown.Decimal }
