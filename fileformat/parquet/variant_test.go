package parquet

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/variant"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

func TestDamagedVariantsTakeBoundedWork(t *testing.T) {
	// An object of two fields, with offsets of four bytes, that both start at the same place.
	shared := func(inner []byte) []byte {
		return slices.Concat([]byte{2 | 3<<2, 2, 0, 1}, make([]byte, 8), binary.LittleEndian.AppendUint32(nil, uint32(len(inner))), inner)
	}
	wide, deep := []byte{0}, variant.Null()
	for range 60 {
		wide = shared(wide)
	}
	for range meta.MaxNesting + 1 {
		deep = variant.MakeArray([]variant.Value{deep})
	}
	try := func(value []byte) error {
		return fault.Attempt(func() { checkNesting(value, meta.MaxNesting, new(len(value))) })
	}
	expectError(t, try(wide), pushdown.DataLoss, "overlap")
	expectError(t, try(wide[:40:40]), pushdown.DataLoss, "damaged")
	expectError(t, try(variant.Encode(new(variant.MetadataBuilder), deep)), pushdown.ResourceExhausted, "nested deeper")
	check(t, try(variant.Encode(new(variant.MetadataBuilder), deep.ArrayValue().Elements[0])))
}
