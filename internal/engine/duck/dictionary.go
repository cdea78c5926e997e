package duck

/*
#cgo CXXFLAGS: -std=c++17
#include <stdint.h>

extern void *flightgateNewDictionary(void *, uint64_t);
extern void *flightgateDictionaryValues(void *);
extern int flightgateUseDictionary(void *, void *, void *, uint64_t);
extern void flightgateDropDictionary(void *);
*/
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/pushdown"
)

// dictionary is an Arrow dictionary as one of DuckDB's, with one more entry
// for NULL. It is converted once for all the batches that share it.
type dictionary struct {
	source  arrow.ArrayData
	entries unsafe.Pointer
}

var errNoDictionary = pushdown.Errorf(pushdown.ResourceExhausted, "no memory for a column's dictionary")

// fill makes vector a dictionary vector over n rows of data, from row start.
func (d *dictionary) fill(vector duckdb.Vector, field arrow.Field, data arrow.ArrayData, start, n int) {
	if values := data.Dictionary(); d.source != values {
		d.load(field, values)
	}
	start += data.Offset()
	selection := duckdb.CreateSelectionVector(duckdb.IdxT(n))
	defer duckdb.DestroySelectionVector(&selection)
	indexes := selectionData(selection, n)
	copy(indexes, viewAs[uint32](data.Buffers()[1].Bytes())[start:start+n])
	if nulls := data.Buffers()[0]; nulls != nil && nulls.Len() > 0 && data.NullN() != 0 {
		replaceNulls(indexes, nulls.Bytes(), start, uint32(d.source.Len()))
	}
	if C.flightgateUseDictionary(vector.Ptr, d.entries, selection.Ptr, C.uint64_t(n)) == 0 {
		panic(errNoDictionary)
	}
}

// validLanes widens each bit of a byte to 32.
var validLanes = func() (lanes [256][4]uint64) {
	for b := range lanes {
		for bit := range 8 {
			lanes[b][bit/2] |= uint64(b>>bit&1) * (1<<32 - 1) << (32 * (bit % 2))
		}
	}
	return lanes
}()

// replaceNulls takes eight rows at a time, with no branch on their validity.
func replaceNulls(indexes []uint32, valid []byte, start int, null uint32) {
	done, nulls := 0, uint64(null)*(1<<32+1)
	for ; start%8 == 0 && done+8 <= len(indexes); done += 8 {
		pairs, keep := (*[4]uint64)(unsafe.Pointer(&indexes[done])), &validLanes[valid[uint(start+done)/8]]
		pairs[0], pairs[1] = (pairs[0]^nulls)&keep[0]^nulls, (pairs[1]^nulls)&keep[1]^nulls
		pairs[2], pairs[3] = (pairs[2]^nulls)&keep[2]^nulls, (pairs[3]^nulls)&keep[3]^nulls
	}
	for ; done < len(indexes); done++ {
		if bitutil.BitIsNotSet(valid, start+done) {
			indexes[done] = null
		}
	}
}

func (d *dictionary) load(field arrow.Field, values arrow.ArrayData) {
	d.release()
	logical := logicalTypeOf(field)
	defer duckdb.DestroyLogicalType(&logical)
	size := values.Len()
	if d.entries = C.flightgateNewDictionary(logical.Ptr, C.uint64_t(size+1)); d.entries == nil {
		panic(errNoDictionary)
	}
	values.Retain()
	d.source = values
	vector := duckdb.Vector{Ptr: C.flightgateDictionaryValues(d.entries)}
	fill(vector, field, values, 0, size)
	bitutil.ClearBit(writableValidity(vector, size+1), size)
}

func (d *dictionary) release() {
	if d.source != nil {
		d.source.Release()
		C.flightgateDropDictionary(d.entries)
		d.source = nil
	}
}
