package write

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/internal/room"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// staging is what every statement that stores rows has: a plan, and a place for new files.
type staging struct {
	target Target
	table  *table.Table // the target's
	ctx    context.Context
	plan   hive.Write
	stage  *hive.Stage

	// options lack only what depends on the batches.
	options   fanout.Options
	extension string
}

// extend plans a write that keeps the table's columns.
func (w *staging) extend(operation journal.Operation) (err error) {
	t := w.table
	w.plan = hive.Write{Operation: operation, Partitions: t.Partitions, Columns: t.Schema().Fields(), Properties: t.Properties}
	for i, key := range t.Given.Keys {
		w.plan.Keys = append(w.plan.Keys, partitioning.Column{Name: t.Keys[i], Type: key.Type})
	}
	for _, column := range w.plan.Columns {
		if err := pushdown.WhyUnreadable(column); err != nil {
			return err
		}
	}
	w.options.Target, err = w.likeOtherTools()
	return err
}

// columnsFor returns those of the plan, widened where batches give finer values than they are read in.
func (w *staging) columnsFor(batches *arrow.Schema) ([]arrow.Field, error) {
	columns := slices.Clone(w.plan.Columns)
	if w.plan.Operation == journal.Replace {
		return columns, nil
	}
	names := pushdown.IndexNames(columns)
	for _, field := range batches.Fields() {
		at := names.Find(field.Name)
		if at >= 0 && !pushdown.SameType(columns[at], field) {
			columns[at] = w.table.WriteField(columns[at], field)
		}
		if at < 0 || !pushdown.SameType(columns[at], field) {
			return nil, invalid("it has no column %q of type %s", field.Name, pushdown.TypeName(field))
		}
	}
	return columns, nil
}

// likeOtherTools describes the files of a table that the gateway did not make, so that
// new files mean the same as those to every reader.
func (w *staging) likeOtherTools() (like format.Target, _ error) {
	t := w.table
	if t.Created {
		return like, nil
	}
	like.Options, like.Merged = t.Options.FileOptions, t.Merged
	for _, file := range t.Shapes() {
		read, err := t.Store.Footer(w.ctx, t.Format, file.Object, nil)
		if err == nil {
			like.Like = append(like.Like, read.Footer)
		} else if pushdown.CodeOf(err) != pushdown.FailedPrecondition { // or else it has just been replaced
			return like, err
		}
	}
	return like, nil
}

func (w *staging) chooseOptions() (err error) {
	of := formats.Default
	if len(w.plan.Partitions) > 0 {
		of = w.table.Format
	}
	w.options.Encoder, w.options.Room, w.extension = of.Driver.(format.Encoder), room.Of(w.ctx), of.Extensions[0]
	w.options.Target.Compression, w.options.TargetFileBytes, err = fileOptions(w.plan.Properties)
	return err
}

// optionsFor also returns the table's columns, as they are with such batches. It tells created of each new file's partition.
func (w *staging) optionsFor(batches *arrow.Schema, created func([]pushdown.Value)) (options fanout.Options, columns []arrow.Field, err error) {
	if columns, err = w.columnsFor(batches); err != nil {
		return options, nil, err
	}
	options = w.options
	options.Schema, options.Target.Fields = batches, slices.DeleteFunc(slices.Clone(columns), func(field arrow.Field) bool { return w.keyOf(field.Name) >= 0 })
	if len(options.Target.Fields) == 0 {
		return options, nil, invalid("every column is a partition column; leave at least one for the files")
	}
	var keys []int // those that the batches have
	for i, key := range w.plan.Keys {
		if at := pushdown.FindColumn(batches, key.Name); at >= 0 {
			keys, options.PartitionBy = append(keys, i), append(options.PartitionBy, batches.Field(at).Name)
		}
	}
	options.Create = func(given []pushdown.Value) (io.WriteCloser, error) {
		values := w.nulls()
		for i, key := range keys {
			values[key] = given[i]
		}
		created(values)
		return w.stage.Create(values, w.extension)
	}
	return options, columns, nil
}

// fileOptions reads the options of CREATE TABLE.
func fileOptions(given map[string]string) (compression string, fileBytes int64, err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := given[name]; {
		case name == "compression":
			compression = value
		case name == "target_file_size":
			size, err := humanize.ParseBytes(value)
			if fileBytes = int64(size); err != nil || size == 0 || size > maxFileBytes {
				return "", 0, invalid("option %s = %.64q: must be a size such as 128MiB, up to 4GiB", name, value)
			}
		case name != "format" || !strings.EqualFold(value, formats.Default.Name):
			return "", 0, invalid("a new table cannot have the option %.64s = %.64q; "+
				"it takes compression, target_file_size and format = %s", name, value, pushdown.Public(formats.Default.Name))
		}
	}
	return compression, fileBytes, nil
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func (w *staging) keyOf(name string) int {
	return slices.IndexFunc(w.plan.Keys, func(key partitioning.Column) bool { return pushdown.SameName(key.Name, name) })
}

func (w *staging) nulls() (values []pushdown.Value) {
	for _, key := range w.plan.Keys {
		values = append(values, pushdown.NullValue(key.Type))
	}
	return values
}
