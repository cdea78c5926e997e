package output

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// These bound what a write remembers.
const (
	maxPartitions = 100_000
	maxValueBytes = 255
)

// partition is the rows with one set of partition values.
type partition struct {
	values []pushdown.Value
	// selected are its rows of the step in hand, and lastStep when it had any.
	selected []int32
	lastStep int

	// Rows wait in spilled, and then in buffered, which takes held bytes.
	spilled                   []segment
	spilledRows, spilledBytes int
	buffered                  *buffer
	held                      int

	// open says that it counts against maxOpenFiles.
	open bool
	// turn is closed when its latest job ends. The job in turn owns file.
	turn chan struct{}
	file *file
}

// key is a partition column.
type key struct {
	*leaf
	column int
	// values are those of the step in hand that are not NULL, gathered.
	values []byte
	rest   []byte
}

// router finds the partition of each row.
type router struct {
	keys       []key
	byName     map[string]*partition
	partitions []*partition
	touched    []*partition
	name       []byte
	rows       []int32
}

func newRouter(schema *arrow.Schema, columns []string) (*router, error) {
	r := &router{byName: map[string]*partition{}}
	for _, name := range columns {
		column := columnIndex(schema, name)
		if column < 0 {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "the rows have no partition column %q", name)
		}
		t := pushdown.TypeOf(schema.Field(column))
		stored, ok := storedTypeOf(t)
		if !ok || t.Kind == pushdown.Interval {
			return nil, pushdown.Errorf(pushdown.InvalidArgument,
				"the column %q cannot partition a table, as its type is %s", name, pushdown.TypeName(schema.Field(column)))
		}
		stored.logical = t
		r.keys = append(r.keys, key{leaf: &leaf{storedType: stored, name: name}, column: column})
	}
	return r, nil
}

func columnIndex(schema *arrow.Schema, name string) int {
	for i := range schema.NumFields() {
		if pushdown.SameName(schema.Field(i).Name, name) {
			return i
		}
	}
	return -1
}

// route returns the partitions of some rows, each with its rows selected.
func (r *router) route(batch arrow.RecordBatch, start, end int) []*partition {
	for _, p := range r.touched {
		if p.selected = p.selected[:0]; len(r.partitions) > maxOpenFiles {
			p.selected = nil
		}
	}
	r.touched = r.touched[:0]
	columns := make([]arrow.Array, len(r.keys))
	for i := range r.keys {
		columns[i] = batch.Column(r.keys[i].column)
		r.gather(&r.keys[i], columns[i], start, end)
	}
	var p *partition
	var previous []byte
	for row := start; row < end; row++ {
		if r.nameRow(columns, row); p == nil || string(r.name) != string(previous) {
			if p = r.byName[string(r.name)]; p == nil {
				p = r.add(columns, row)
			}
			r.name, previous = previous, r.name
		}
		if len(p.selected) == 0 {
			r.touched = append(r.touched, p)
		}
		p.selected = append(p.selected, int32(row))
	}
	return r.touched
}

func (r *router) gather(k *key, from arrow.Array, start, end int) {
	r.rows = r.rows[:0]
	all := from.NullN() == 0
	for row := start; row < end; row++ {
		if all || from.IsValid(row) {
			r.rows = append(r.rows, int32(row))
		}
	}
	if k.values = k.values[:0]; len(r.rows) > 0 {
		k.values = k.gather(k.leaf, k.values, from, r.rows)
	}
	k.rest = k.values
}

// nameRow sets name to bytes that tell the next row's partition from all others.
func (r *router) nameRow(columns []arrow.Array, row int) {
	r.name = r.name[:0]
	for i := range r.keys {
		k := &r.keys[i]
		if columns[i].IsNull(row) {
			r.name = append(r.name, 0)
			continue
		}
		size := k.width
		if size == 0 {
			value, _ := nextValue(k.rest)
			size = lengthBytes + len(value)
		}
		r.name, k.rest = append(append(r.name, 1), k.rest[:size]...), k.rest[size:]
	}
}

func (r *router) add(columns []arrow.Array, row int) *partition {
	if len(r.partitions) == maxPartitions {
		fail(pushdown.ResourceExhausted, "the write has over the limit of %d partitions; partition by a coarser column, or write in parts", maxPartitions)
	}
	p := new(partition)
	for i, k := range r.keys {
		value := pushdown.ValueAt(k.logical, columns[i], row)
		if len(value.Data) > maxValueBytes {
			fail(pushdown.InvalidArgument, "a value of the partition column %q has %d bytes, over the limit of %d for a folder's name; shorten it",
				k.name, len(value.Data), maxValueBytes)
		}
		p.values = append(p.values, value)
	}
	r.byName[string(r.name)], r.partitions = p, append(r.partitions, p)
	return p
}
