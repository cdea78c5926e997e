package duck

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// vectorRows is the most rows that a DuckDB chunk holds.
const vectorRows = 2048

// vectorData views a flat vector's first n values.
func vectorData[T any](vector duckdb.Vector, n int) []T {
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(duckdb.VectorGetData(vector)), n)
}

// validity is DuckDB's NULL mask, laid out as Arrow's is. Nil means no NULLs.
type validity []byte

func validityOf(vector duckdb.Vector, n int) validity {
	mask := duckdb.VectorGetValidity(vector)
	if mask == nil {
		return nil
	}
	return unsafe.Slice((*byte)(mask), bitutil.BytesForBits(int64(n)))
}

func writableValidity(vector duckdb.Vector, n int) validity {
	duckdb.VectorEnsureValidityWritable(vector)
	return validityOf(vector, n)
}

func (v validity) has(row int) bool { return v == nil || bitutil.BitIsSet(v, row) }

// inlineBytes is the longest string that a cell holds itself.
const inlineBytes = 12

// stringCell is DuckDB's string: a short one in place, padded with zeros, or
// the first four bytes of a long one and a pointer to all of it.
type stringCell struct {
	length uint32
	inline [inlineBytes]byte
}

func (c *stringCell) address() uint64 { return binary.LittleEndian.Uint64(c.inline[4:]) }

func (c *stringCell) bytes() []byte {
	if c.length <= inlineBytes {
		return c.inline[:c.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&c.inline[4])), c.length)
}

// listEntry places one row's elements in a list vector's child.
type listEntry struct{ offset, length uint64 }

type interval struct {
	months, days int32
	micros       int64
}

// hugeInt is laid out as Arrow's decimal128 is.
type hugeInt struct {
	low  uint64
	high int64
}

// uuidSignBit is flipped in DuckDB's UUIDs, so that they sort as their text.
const uuidSignBit = 1 << 63

// The widest decimals that DuckDB keeps in 2, 4 and 8 bytes.
const (
	int16Digits = 4
	int32Digits = 9
	int64Digits = 18
)

func viewAs[T any](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(*new(T))))
}

func selectionData(selection duckdb.SelectionVector, n int) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(duckdb.SelectionVectorGetDataPtr(selection))), n)
}
