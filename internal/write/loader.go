package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/catalog"
	"flightgate/internal/carrier"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// loader is a Sink that puts rows into a table, in the table's columns and types.
type loader struct {
	ctx     context.Context
	service *query.Service
	request bind.Request
	write   Statement
	target  catalog.Target
	// existing is the table's columns, unless the write defines it.
	existing []arrow.Field
	seen     pushdown.Table // the table before the rows were planned, if it exists
	options  pushdown.ReadOptions

	// These are set by the first Start.
	writer  pushdown.Writer
	schema  *arrow.Schema
	sources []int // for each field, a column of the rows, or -1 for a constant
	where   map[string]pushdown.Value
	rows    int64
}

func newLoader(ctx context.Context, s *query.Service, request bind.Request, write Statement) (*loader, error) {
	target, err := targetOf(s, request, write.Table)
	if err == nil && write.removesRows() {
		err = target.MayRemoveRows(ctx)
	}
	creates := write.Mode == pushdown.Create || write.Mode == pushdown.Replace
	if err == nil && creates {
		err = target.MayCreate(ctx)
	}
	if err != nil {
		return nil, err
	}
	l := &loader{ctx: ctx, service: s, request: request, write: write, target: target}
	table, err := l.describe()
	if err == nil {
		l.seen = table
	} else if !creates && pushdown.CodeOf(err) == pushdown.NotFound { // for its suggestions
		if _, missing := s.Catalog().Resolve(ctx, request.Principal, catalog.Place{}, target.Catalog, target.Name.Schema, target.Name.Table); pushdown.CodeOf(missing) == pushdown.NotFound {
			err = missing
		}
	}
	switch {
	case creates && write.IfExists == Fail:
	case err == nil:
		l.request.Settings.HugeintAsDecimal = true // the table's types decide what fits
		if l.target.Name, l.existing = table.Name(), table.Schema().Fields(); creates {
			l.write.Mode, l.write.PartitionBy = pushdown.Append, nil
		}
	case !creates || pushdown.CodeOf(err) != pushdown.NotFound:
		return nil, err
	}
	return l, nil
}

// describe returns the table as it is now, and has the rows' query see it so too.
func (l *loader) describe() (pushdown.Table, error) {
	expirer, expires := l.target.Source.(pushdown.Expirer)
	if expires && l.write.removesRows() {
		expirer.Expire(l.target.Name)
	}
	if appender, ok := l.target.Source.(pushdown.Appender); ok && !l.write.removesRows() {
		return appender.TableToAppend(l.ctx, l.target.Name)
	}
	table, err := l.target.Table(l.ctx)
	refresher, cached := table.(pushdown.Refresher)
	if err != nil || expires || !cached || l.write.Batch != nil {
		return table, err
	}
	if err := refresher.Refresh(l.ctx); err != nil {
		return nil, err
	}
	return l.target.Table(l.ctx)
}

func (l *loader) close() {
	if l.writer != nil {
		_ = l.writer.Close() // what it cannot undo now, the next write does
	}
}

func (l *loader) invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, "table %s: "+format, append([]any{l.target}, args...)...)
}

// column finds a column among fields, or names those there are.
func (l *loader) column(fields []arrow.Field, name string) (arrow.Field, error) {
	if at := pushdown.FindName(fields, name); at >= 0 {
		return fields[at], nil
	}
	return arrow.Field{}, l.invalid("there is no column %q; the columns are %s", name, pushdown.QuoteNames(fields))
}

// destinations returns the table's column for each of the rows' columns.
func (l *loader) destinations(incoming []arrow.Field) (fields []arrow.Field, err error) {
	names := l.write.Columns
	switch {
	case l.existing == nil && l.write.Declared == nil:
		fields = incoming
	case l.existing == nil:
		if fields, err = l.declaredFields(); len(incoming) == 0 {
			incoming = fields
		}
	case l.write.ByName:
		names = nil
		for _, field := range incoming {
			names = append(names, field.Name)
		}
	case names == nil:
		fields = slices.DeleteFunc(slices.Clone(l.existing), l.isFixed)
	}
	existing := pushdown.IndexNames(l.existing)
	for _, name := range names {
		if at := existing.Find(name); at >= 0 {
			fields = append(fields, l.existing[at])
		} else if err == nil {
			_, err = l.column(l.existing, name)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(fields) != len(incoming) {
		return nil, l.invalid("%d columns are given for the %d columns %s", len(incoming), len(fields), pushdown.QuoteNames(fields))
	}
	given := map[string]bool{}
	for _, field := range fields {
		name := field.Name
		if l.existing == nil { // a table that exists may have names that differ only in case
			name = pushdown.FoldName(name)
		}
		if given[name] || l.isFixed(field) {
			return nil, l.invalid("column %q is given twice", field.Name)
		}
		given[name] = true
	}
	return fields, nil
}

// isFixed reports whether the PARTITION clause gives a column its value.
func (l *loader) isFixed(field arrow.Field) bool {
	return slices.ContainsFunc(l.write.Partition, func(p PartitionValue) bool { return p.SQL != "" && pushdown.SameName(p.Column, field.Name) })
}

func (l *loader) isNamedPartition(field arrow.Field) bool {
	return slices.ContainsFunc(l.write.Partition, func(p PartitionValue) bool { return pushdown.SameName(p.Column, field.Name) })
}

// writeField returns the type in which a column takes values of another.
func (l *loader) writeField(column, given arrow.Field) arrow.Field {
	if table, ok := l.seen.(pushdown.Inferred); ok && !l.isNamedPartition(column) {
		return table.WriteField(column, given)
	}
	return column
}

// isExact reports whether the cast to a column is one that the user did not ask
// for: that of a stream's sink, of a new table that takes the rows' own types,
// of the values that choose what an overwrite replaces, or to a type that is a guess.
func (l *loader) isExact(field arrow.Field) bool {
	return l.write.Batch != nil || l.existing == nil && l.write.Declared == nil || l.choosesReplaced(field) || l.isUntyped(field)
}

func (l *loader) isUntyped(field arrow.Field) bool {
	table, ok := l.seen.(pushdown.Untyped)
	return ok && l.existing != nil && table.IsUntyped(field.Name)
}

// checkUntyped keeps text such as '007' from becoming a number by a guess.
func (l *loader) checkUntyped(from arrow.Field, column arrow.Array, to arrow.Field) error {
	if !l.isUntyped(to) || !pushdown.TypeOf(to).Kind.IsInteger() || column.NullN() == column.Len() {
		return nil
	}
	from, _ = carrier.OfResult(from) // the cast reports a failure
	if kind := pushdown.TypeOf(from).Kind; kind.IsInteger() || kind.IsFloat() || kind == pushdown.Decimal {
		return nil
	}
	return l.invalid("column %q has held only NULLs, so it is taken for an INTEGER; declare its type in the option schema", to.Name)
}

func (l *loader) choosesReplaced(field arrow.Field) bool {
	if l.write.Mode != pushdown.Overwrite {
		return false
	}
	table, partitioned := l.seen.(pushdown.Partitioned)
	rowsChoose := slices.ContainsFunc(l.write.Partition, func(p PartitionValue) bool { return p.SQL == "" })
	return l.isNamedPartition(field) || rowsChoose && partitioned && slices.Contains(table.PartitionColumns(), field.Name)
}

// Start begins the write. With several rows of parameters it is called for each.
func (l *loader) Start(schema *arrow.Schema) error {
	if l.writer != nil {
		return nil
	}
	destinations, err := l.destinations(schema.Fields())
	if err != nil {
		return err
	}
	write := pushdown.Write{Table: l.target.Name, Mode: l.write.Mode, Options: l.write.Options, Seen: l.seen, Batch: l.write.Batch}
	if l.existing == nil {
		err = l.define(&write, destinations)
	} else {
		err = l.match(&write, l.keepValues(schema.Fields(), destinations))
	}
	if err != nil {
		return err
	}
	l.schema, l.where = write.Schema, write.Where
	if write.Mode == pushdown.Append {
		write.Where, write.PartitionBy = nil, nil
	}
	l.writer, err = l.target.Source.BeginWrite(l.ctx, write, l.options)
	return err
}

// keepValues spares them a cast to a type that their column is only read in.
func (l *loader) keepValues(incoming, destinations []arrow.Field) []arrow.Field {
	for i, to := range destinations {
		if from, err := carrier.OfResult(incoming[i]); err == nil {
			destinations[i] = l.writeField(to, from)
		}
	}
	return destinations
}

// mostKeptScale leaves a decimal of over 38 digits room for any BIGINT.
const mostKeptScale = 19

func (l *loader) define(write *pushdown.Write, columns []arrow.Field) (err error) {
	if len(columns) == 0 {
		return l.invalid("a table needs a column")
	}
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		field, err := carrier.OfResult(column)
		if err != nil {
			return l.invalid("column %q: %w", column.Name, err)
		}
		if pushdown.TypeOf(field).Kind == pushdown.HugeInt { // which no store has
			field = pushdown.Type{Kind: pushdown.Decimal, Precision: decimal128.MaxPrecision}.Field(field.Name)
		} else if wide, ok := column.Type.(arrow.DecimalType); ok && field.Type.ID() == arrow.STRING {
			// Text would not compare as numbers do. The cast is exact, and names a value that has no room.
			field = pushdown.Type{Kind: pushdown.Decimal, Precision: decimal128.MaxPrecision, Scale: min(max(wide.GetScale(), 0), mostKeptScale)}.Field(field.Name)
		}
		fields[i], l.sources = field, append(l.sources, i)
	}
	for _, name := range l.write.PartitionBy {
		field, err := l.column(fields, name)
		if err != nil {
			return err
		}
		write.PartitionBy = append(write.PartitionBy, field.Name)
	}
	write.Schema = arrow.NewSchema(fields, nil)
	write.Constraints, err = l.constraints(fields, l.write.Constraints)
	return err
}

func (l *loader) match(write *pushdown.Write, destinations []arrow.Field) error {
	write.Where = map[string]pushdown.Value{}
	for _, partition := range l.write.Partition {
		field, err := l.column(l.existing, partition.Column)
		if err != nil {
			return err
		}
		if slices.Contains(write.PartitionBy, field.Name) {
			return l.invalid("partition column %q is given twice", field.Name)
		}
		write.PartitionBy = append(write.PartitionBy, field.Name)
		switch {
		case partition.SQL != "" && !hasValues(field):
			return l.invalid("column %q cannot be a partition column", field.Name)
		case partition.SQL != "":
			if write.Where[field.Name], err = l.constant(partition.SQL, field, true); err != nil {
				return err
			}
		case write.Mode == pushdown.Overwrite:
			write.Mode = pushdown.OverwriteWritten
		}
	}
	var fields []arrow.Field
	given := pushdown.IndexNames(destinations)
	for _, field := range l.existing {
		from := given.Find(field.Name)
		if from >= 0 && destinations[from].Name != field.Name {
			from = -1
		}
		if from >= 0 || l.isFixed(field) {
			if from >= 0 {
				field = destinations[from]
			}
			fields, l.sources = append(fields, field), append(l.sources, from)
		}
	}
	write.Schema = arrow.NewSchema(fields, nil)
	return nil
}

// firstValue is a Sink that keeps a result's one value.
type firstValue struct {
	*loader
	field arrow.Field
	exact bool
	value *pushdown.Value
}

func (firstValue) Start(*arrow.Schema) error { return nil }

func (f firstValue) Write(batch arrow.RecordBatch) error {
	column, err := f.cast(batch.Schema().Field(0), batch.Column(0), f.field, f.exact)
	if err == nil {
		defer column.Release()
		*f.value = pushdown.ValueAt(pushdown.TypeOf(f.field), column, 0)
	}
	return err
}

func (l *loader) constant(sql string, field arrow.Field, exact bool) (value pushdown.Value, err error) {
	request := l.request
	request.SQL, request.Parameters = "SELECT "+enclosed(sql), nil
	return value, l.read(request, firstValue{l, field, exact, &value})
}

// fit assigns values to a column. The caller releases the result.
func (l *loader) fit(from arrow.Field, values arrow.Array, to arrow.Field) (arrow.Array, error) {
	if err := l.checkUntyped(from, values, to); err != nil {
		return nil, err
	}
	return l.cast(from, values, to, l.isExact(to))
}

// Write gives a batch the table's columns and types, and hands it on.
func (l *loader) Write(batch arrow.RecordBatch) error {
	if err := context.Cause(l.ctx); err != nil || batch.NumRows() == 0 {
		return err
	}
	fitted, err := result.Build(l.schema, batch.NumRows(), func(i int, field arrow.Field) (arrow.Array, error) {
		if from := l.sources[i]; from >= 0 {
			return l.fit(batch.Schema().Field(from), batch.Column(from), field)
		}
		return result.Repeat(l.options.Allocator, l.where[field.Name], batch.NumRows()), nil
	})
	if err != nil {
		return err
	}
	defer fitted.Release()
	if l.rows += batch.NumRows(); l.write.BeforeRows != nil {
		l.write.BeforeRows()
		defer l.write.AfterRows()
	}
	return l.writer.Write(fitted)
}
