package encode

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

var errRagged = errors.New("in a PostgreSQL array, inner lists must have one length and be neither empty nor NULL")

// Elements returns the values beneath all of a column's lists.
func Elements(column arrow.Array) arrow.Array {
	if list, ok := column.(*array.List); ok {
		return Elements(list.ListValues())
	}
	return column
}

// Shape returns an array's lengths, or none if it is empty, and where it lies
// in [Elements].
func Shape(column arrow.Array, row int) (lengths []int, start, end int, err error) {
	start, end = row, row+1
	for list, ok := column.(*array.List); ok; list, ok = list.ListValues().(*array.List) {
		first, last := list.ValueOffsets(start)
		length := last - first
		if length == 0 && lengths == nil {
			return nil, 0, 0, nil
		}
		for i := start; i < end; i++ {
			from, to := list.ValueOffsets(i)
			if list.IsNull(i) || to-from != length || length == 0 {
				return nil, 0, 0, errRagged
			}
			last = to
		}
		lengths, start, end = append(lengths, int(length)), int(first), int(last)
	}
	return lengths, start, end, nil
}

func arrays(column *array.List, oid uint32) Encoder {
	element := Binary(Elements(column), oid)
	return func(out []byte, row int) ([]byte, error) {
		lengths, start, end, err := Shape(column, row)
		at := len(out)
		// The size is filled in below, and the server finds NULLs without their flag.
		for _, word := range []uint32{0, uint32(len(lengths)), 0, oid} {
			out = wire.AppendUint32(out, word)
		}
		for _, length := range lengths {
			out = wire.AppendUint32(wire.AppendUint32(out, uint32(length)), 1)
		}
		for i := start; i < end && err == nil; i++ {
			out, err = element(out, i)
		}
		if err == nil {
			wire.PutUint32(out[at:], uint32(len(out)-at-4))
		}
		return out, err
	}
}
