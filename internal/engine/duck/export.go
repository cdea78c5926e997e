package duck

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// rowSet picks rows from a vector of some size: all of them, or a list.
type rowSet struct {
	size   int
	picked []int
	listed bool
}

func (r rowSet) count() int {
	if r.listed {
		return len(r.picked)
	}
	return r.size
}

func (r rowSet) at(i int) int {
	if r.listed {
		return r.picked[i]
	}
	return i
}

// batchBytes bounds the copy of a chunk, whose rows may all refer to one large value.
const batchBytes = 8 << 20

var errHalve = pushdown.Errorf(pushdown.ResourceExhausted, "the rows do not fit one batch")

// allotment is what one batch may still take. It panics beyond that.
type allotment struct {
	memory.Allocator
	left int
}

func (a *allotment) spend(bytes int) {
	if a.left -= bytes; a.left < 0 {
		panic(errHalve)
	}
}

// exportRows copies rows of a result chunk into Arrow memory, in as many batches as they need.
func exportRows(allocator memory.Allocator, schema *arrow.Schema, chunk duckdb.DataChunk, rows rowSet, output engine.Output) error {
	room := &allotment{allocator, batchBytes}
	if rows.count() == 1 {
		room.left = math.MaxInt
	}
	batch, err := pushdown.Recovering(func() (arrow.RecordBatch, error) { return exportBatch(room, schema, chunk, rows), nil })
	if err == nil {
		defer batch.Release()
		return output.Write(batch)
	} else if !errors.Is(err, errHalve) {
		return err
	}
	all := make([]int, rows.count())
	for i := range all {
		all[i] = rows.at(i)
	}
	for _, half := range [][]int{all[:len(all)/2], all[len(all)/2:]} {
		if err := exportRows(allocator, schema, chunk, rowSet{rows.size, half, true}, output); err != nil {
			return err
		}
	}
	return nil
}

func exportBatch(allocator *allotment, schema *arrow.Schema, chunk duckdb.DataChunk, rows rowSet) arrow.RecordBatch {
	columns := make([]arrow.Array, 0, schema.NumFields())
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	for i := range schema.NumFields() {
		data := export(allocator, schema.Field(i), duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i)), rows)
		columns = append(columns, array.MakeFromData(data))
		data.Release()
	}
	return array.NewRecordBatch(schema, columns, int64(rows.count()))
}

// exporter builds one Arrow array from one flat vector.
type exporter struct {
	allocator *allotment
	vector    duckdb.Vector
	rows      rowSet
	valid     validity
	buffers   []*memory.Buffer
	children  []arrow.ArrayData
}

func export(allocator *allotment, field arrow.Field, vector duckdb.Vector, rows rowSet) arrow.ArrayData {
	e := exporter{allocator: allocator, vector: vector, rows: rows, valid: validityOf(vector, rows.size)}
	defer e.release()
	nulls := e.nullMask()
	switch dataType := field.Type.(type) {
	case *arrow.StructType:
		for i, member := range dataType.Fields() {
			e.children = append(e.children, export(allocator, member, duckdb.StructVectorGetChild(vector, duckdb.IdxT(i)), rows))
		}
	case *arrow.FixedSizeListType:
		e.array(dataType)
	case arrow.ListLikeType:
		e.list(dataType.ElemField())
	case *arrow.StringType, *arrow.BinaryType:
		if field.HasMetadata() && pushdown.TypeOf(field).Kind == pushdown.UUID {
			e.uuids()
		} else {
			cells := vectorData[stringCell](vector, rows.size)
			e.strings(func(row int) []byte { return cells[row].bytes() })
		}
	case *arrow.BooleanType:
		values := vectorData[bool](vector, rows.size)
		e.bitmap(func(row int) bool { return e.valid.has(row) && values[row] })
	case *arrow.Decimal128Type:
		e.decimals(dataType.Precision)
	case *arrow.MonthDayNanoIntervalType:
		convert(&e, func(value interval) arrow.MonthDayNanoInterval {
			if value.micros > math.MaxInt64/1000 || value.micros < math.MinInt64/1000 {
				panic(pushdown.Errorf(pushdown.OutOfRange, "column %q holds an interval too long for Arrow", field.Name))
			}
			return arrow.MonthDayNanoInterval{Months: value.months, Days: value.days, Nanoseconds: value.micros * 1000}
		})
	default:
		e.fixed(dataType.(arrow.FixedWidthDataType).Bytes())
	}
	return array.NewData(field.Type, rows.count(), e.buffers, e.children, nulls, 0)
}

func (e *exporter) release() {
	memory.ReleaseBuffers(e.buffers)
	for _, child := range e.children {
		child.Release()
	}
}

func (e *exporter) buffer(size int) []byte {
	e.allocator.spend(size)
	buffer := memory.NewResizableBuffer(e.allocator.Allocator)
	e.buffers = append(e.buffers, buffer)
	buffer.Resize(size)
	return buffer.Bytes()
}

func (e *exporter) bitmap(isSet func(row int) bool) []byte {
	mask := e.buffer(int(bitutil.BytesForBits(int64(e.rows.count()))))
	for i := range e.rows.count() {
		bitutil.SetBitTo(mask, i, isSet(e.rows.at(i)))
	}
	return mask
}

func (e *exporter) nullMask() (nulls int) {
	if e.valid == nil {
		e.buffers = append(e.buffers, nil)
		return 0
	}
	var mask []byte
	if e.rows.listed {
		mask = e.bitmap(e.valid.has)
	} else {
		mask = e.buffer(len(e.valid))
		bitutil.CopyBitmap(e.valid, 0, e.rows.size, mask, 0)
	}
	return e.rows.count() - bitutil.CountSetBits(mask, 0, e.rows.count())
}

// fixed leaves NULL slots zero: DuckDB's hold whatever its memory last held.
func (e *exporter) fixed(width int) {
	out, values := e.buffer(e.rows.count()*width), vectorData[byte](e.vector, e.rows.size*width)
	if !e.rows.listed {
		copy(out, values)
		for i, flags := range e.valid {
			for nulls := ^flags; nulls != 0; nulls &= nulls - 1 {
				if row := 8*i + bits.TrailingZeros8(nulls); row < e.rows.size {
					clear(out[row*width : (row+1)*width])
				}
			}
		}
		return
	}
	for i := range e.rows.count() {
		if row := e.rows.at(i); e.valid.has(row) {
			copy(out[i*width:], values[row*width:(row+1)*width])
		}
	}
}

func convert[From, To any](e *exporter, change func(From) To) {
	out := viewAs[To](e.buffer(e.rows.count() * int(unsafe.Sizeof(*new(To)))))
	values := vectorData[From](e.vector, e.rows.size)
	for i := range out {
		if row := e.rows.at(i); e.valid.has(row) {
			out[i] = change(values[row])
		}
	}
}

func widen[T int16 | int32 | int64](value T) hugeInt {
	return hugeInt{uint64(value), int64(value) >> 63}
}

func (e *exporter) decimals(precision int32) {
	switch {
	case precision <= int16Digits:
		convert(e, widen[int16])
	case precision <= int32Digits:
		convert(e, widen[int32])
	case precision <= int64Digits:
		convert(e, widen[int64])
	default:
		e.fixed(arrow.Decimal128SizeBytes)
	}
}

// offsets adds Arrow's running totals of each row's length, and returns them.
func (e *exporter) offsets(length func(row int) int) []int32 {
	offsets, total := viewAs[int32](e.buffer((e.rows.count()+1)*arrow.Int32SizeBytes)), 0
	for i := range e.rows.count() {
		if row := e.rows.at(i); e.valid.has(row) {
			total += length(row)
		}
		offsets[i+1] = int32(total)
	}
	if total > e.allocator.left {
		panic(errHalve)
	} else if total > math.MaxInt32 {
		panic(pushdown.Errorf(pushdown.ResourceExhausted, "a value exceeds the limit of 2 GiB"))
	}
	return offsets
}

func (e *exporter) strings(value func(row int) []byte) {
	offsets := e.offsets(func(row int) int { return len(value(row)) })
	text := e.buffer(int(offsets[e.rows.count()]))
	for i := range e.rows.count() {
		if offsets[i] < offsets[i+1] {
			copy(text[offsets[i]:], value(e.rows.at(i)))
		}
	}
}

func (e *exporter) uuids() {
	values := vectorData[hugeInt](e.vector, e.rows.size)
	e.strings(func(row int) []byte {
		var id uuid.UUID
		binary.BigEndian.PutUint64(id[:8], uint64(values[row].high)^uuidSignBit)
		binary.BigEndian.PutUint64(id[8:], values[row].low)
		return []byte(id.String())
	})
}

// list gathers the elements, since DuckDB's lists may overlap or leave gaps.
func (e *exporter) list(element arrow.Field) {
	entries := vectorData[listEntry](e.vector, e.rows.size)
	offsets := e.offsets(func(row int) int { return int(entries[row].length) })
	elements := rowSet{size: int(duckdb.ListVectorGetSize(e.vector)), listed: true}
	elements.picked = make([]int, 0, offsets[e.rows.count()])
	for i := range e.rows.count() {
		for k := range int(offsets[i+1] - offsets[i]) {
			elements.picked = append(elements.picked, int(entries[e.rows.at(i)].offset)+k)
		}
	}
	e.children = append(e.children, export(e.allocator, element, duckdb.ListVectorGetChild(e.vector), elements))
}

func (e *exporter) array(dataType *arrow.FixedSizeListType) {
	length := int(dataType.Len())
	elements := rowSet{size: e.rows.size * length, listed: e.rows.listed}
	for _, row := range e.rows.picked {
		for k := range length {
			elements.picked = append(elements.picked, row*length+k)
		}
	}
	e.children = append(e.children, export(e.allocator, dataType.ElemField(), duckdb.ArrayVectorGetChild(e.vector), elements))
}
