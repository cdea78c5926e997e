package format

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Repeater makes the arrays of one constant column. Most batches of a file are of
// one length, so it keeps the last array until it is released.
type Repeater struct{ last, dictionary arrow.Array }

// Repeat returns the column's constant n times, as a dictionary array if the options
// allow one. The caller releases the array.
func (r *Repeater) Repeat(column Column, n int, options pushdown.ReadOptions) arrow.Array {
	if r.last == nil || r.last.Len() != n {
		release(&r.last)
		if value := *column.Constant; value.Null || !options.Dictionaries {
			r.last = repeat(options.Allocator, column.Field.Type, value, n)
		} else {
			if r.dictionary == nil {
				r.dictionary = repeat(options.Allocator, column.Field.Type, value, 1)
			}
			integer := pushdown.Type{Kind: pushdown.Integer}
			zeros := repeat(options.Allocator, arrow.PrimitiveTypes.Int32, pushdown.IntValue(integer, 0), n)
			defer zeros.Release()
			r.last = array.NewDictionaryArray(&arrow.DictionaryType{IndexType: zeros.DataType(), ValueType: column.Field.Type}, zeros, r.dictionary)
		}
	}
	r.last.Retain()
	return r.last
}

// Release frees what the repeater keeps.
func (r *Repeater) Release() {
	release(&r.last)
	release(&r.dictionary)
}

func release(kept *arrow.Array) {
	if *kept != nil {
		(*kept).Release()
		*kept = nil
	}
}

// repeat fills buffers directly. A table of many small files does this for each of
// its rows, which is too often for a builder.
func repeat(allocator memory.Allocator, dataType arrow.DataType, value pushdown.Value, n int) arrow.Array {
	buffers := make([]*memory.Buffer, 0, 3)
	defer func() { memory.ReleaseBuffers(buffers) }()
	filled := func(pattern []byte, times int) []byte {
		buffer := memory.NewResizableBuffer(allocator)
		buffers = append(buffers, buffer)
		buffer.Resize(len(pattern) * times)
		data := buffer.Bytes()
		for done := copy(data, pattern); done < len(data); done *= 2 {
			copy(data[done:], data[:done])
		}
		return data
	}
	nulls := 0
	if value.Null {
		filled([]byte{0}, (n+7)/8)
		nulls = n
	} else {
		buffers = append(buffers, nil)
	}
	switch fixed, _ := dataType.(arrow.FixedWidthDataType); {
	case fixed == nil:
		offsets := arrow.Int32Traits.CastFromBytes(filled(make([]byte, 4), n+1))
		for i := range offsets {
			offsets[i] = int32(i * len(value.Data))
		}
		filled(value.Data, n)
	case dataType.ID() == arrow.BOOL:
		filled([]byte{0xff * byte(value.Int())}, (n+7)/8)
	case dataType.ID() == arrow.FLOAT32:
		filled(binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(value.Float()))), n)
	default:
		low, high := value.Wide().LowBits(), uint64(value.Wide().HighBits())
		filled(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, low), high)[:fixed.Bytes()], n)
	}
	data := array.NewData(dataType, n, buffers, nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
