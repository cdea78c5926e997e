package output

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

// inForm returns how to store a type as the table's other files do, if it can be.
func inForm(usual storedType, form parquet.Form) storedType {
	stored, kind := usual, usual.logical.Kind
	switch {
	case form == parquet.BinaryUUID && kind == pushdown.UUID:
		stored = storedType{physical: format.FixedLenByteArray, width: 16, gather: binaryUUIDs, annotation: logical(&format.UUIDType{})}
	case form == parquet.ZonedNanos && (kind == pushdown.Timestamp || kind == pushdown.TimestampTZ):
		stored = int64Type(scaledTimes(1_000), logical(&format.TimestampType{Unit: nanos, IsAdjustedToUTC: true}))
	case kind != pushdown.Timestamp || !form.IsInstant():
		stored.instant = kind == pushdown.TimestampTZ
		return stored
	case form == parquet.Int96:
		stored = storedType{physical: format.Int96, width: 12, gather: int96s}
	case form == parquet.OlderInstant:
		stored.annotation = annotated(nil, deprecated.TimestampMicros)
	default:
		stored = storedTypes[pushdown.TimestampTZ]
	}
	stored.logical, stored.instant = usual.logical, form.IsInstant()
	return stored
}

// StoresInstants reports whether other readers will take a leaf's values for instants.
func (w *Writer) StoresInstants(at parquet.LeafPath) bool {
	return slices.ContainsFunc(w.schema.leaves, func(l *leaf) bool { return l.instant && parquet.LeafAt(l.path) == at })
}

func int96s(_ *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	const unixEpochDay, microsPerDay = 2440588, 86400_000_000
	dst, out := extend[[12]byte](dst, len(rows))
	values := valuesOf[int64](from)
	for i, row := range rows {
		day, micros := values[row]/microsPerDay, values[row]%microsPerDay
		if micros < 0 {
			day, micros = day-1, micros+microsPerDay
		}
		binary.LittleEndian.PutUint64(out[i][:], uint64(micros*1000))
		binary.LittleEndian.PutUint32(out[i][8:], uint32(day+unixEpochDay))
	}
	return dst
}

func binaryUUIDs(l *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
	dst, out := extend[uuid.UUID](dst, len(rows))
	for i, row := range rows {
		var err error
		if out[i], err = uuid.Parse(from.ValueStr(int(row))); err != nil {
			fail(pushdown.InvalidArgument, "column %q has a value that is not a UUID", l.name)
		}
	}
	return dst
}
