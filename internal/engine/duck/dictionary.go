package duck

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// dictionary is an Arrow dictionary as a DuckDB vector, with one more entry
// for NULL. It is converted once for all the batches that share it.
type dictionary struct {
	source arrow.ArrayData
	vector duckdb.Vector
}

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
		for i := range indexes {
			if bitutil.BitIsNotSet(nulls.Bytes(), start+i) {
				indexes[i] = uint32(d.source.Len())
			}
		}
	}
	duckdb.VectorReferenceVector(vector, d.vector)
	duckdb.SliceVector(vector, selection, duckdb.IdxT(n))
}

func (d *dictionary) load(field arrow.Field, values arrow.ArrayData) {
	d.release()
	logical := logicalTypeOf(field)
	defer duckdb.DestroyLogicalType(&logical)
	size := values.Len()
	values.Retain()
	d.source, d.vector = values, duckdb.CreateVector(logical, duckdb.IdxT(size+1))
	fill(d.vector, field, values, 0, size)
	bitutil.ClearBit(writableValidity(d.vector, size+1), size)
}

func (d *dictionary) release() {
	if d.source != nil {
		d.source.Release()
		duckdb.DestroyVector(&d.vector)
		d.source = nil
	}
}
