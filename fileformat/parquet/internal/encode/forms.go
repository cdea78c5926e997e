package encode

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

// inForm returns how to store a type as the table's other files do, if it can be.
func inForm(usual storedType, form meta.Form) storedType {
	stored, kind := usual, usual.logical.Kind
	switch unit, isDuration := form.Unit(); {
	case isDuration && kind == pushdown.Interval:
		stored = int64Type(durations(unit.Multiplier()), pq.SchemaElement{})
		stored.duration = &arrow.DurationType{Unit: unit}
	case form == meta.Int96 && kind == pushdown.TimestampNS:
		stored = storedType{physical: pq.Int96, width: 12, gather: int96s(1)}
	case form == meta.BinaryUUID && kind == pushdown.UUID:
		stored = storedType{physical: pq.FixedLenByteArray, width: 16, gather: binaryUUIDs, annotation: logical(&pq.UUIDType{})}
	case form == meta.ZonedNanos && (kind == pushdown.Timestamp || kind == pushdown.TimestampTZ):
		stored = int64Type(scaledTimes(1_000), logical(&pq.TimestampType{Unit: nanos, IsAdjustedToUTC: true}))
	case kind != pushdown.Timestamp || !form.IsInstant():
		stored.instant = kind.IsZoned()
		return stored
	case form == meta.Int96:
		stored = storedType{physical: pq.Int96, width: 12, gather: int96s(1000)}
	case form == meta.OlderInstant:
		stored.annotation = annotated(nil, deprecated.TimestampMicros)
	default:
		stored = storedTypes[pushdown.TimestampTZ]
	}
	stored.logical, stored.instant = usual.logical, form.IsInstant()
	return stored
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

// int96s takes timestamps that count so many nanoseconds.
func int96s(unit int64) gatherer {
	const unixEpochDay = 2440588
	perDay := int64(24*time.Hour) / unit
	return func(_ *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
		dst, out := extend[[12]byte](dst, len(rows))
		values := valuesOf[int64](from)
		for i, row := range rows {
			day, clock := values[row]/perDay, values[row]%perDay
			if clock < 0 {
				day, clock = day-1, clock+perDay
			}
			binary.LittleEndian.PutUint64(out[i][:], uint64(clock*unit))
			binary.LittleEndian.PutUint32(out[i][8:], uint32(day+unixEpochDay))
		}
		return dst
	}
}

// durations takes a day for 24 hours, as comparisons of intervals do.
func durations(unit time.Duration) gatherer {
	return func(l *leaf, dst []byte, from arrow.Array, rows []int32) []byte {
		dst, out := extend[int64](dst, len(rows))
		values := valuesOf[arrow.MonthDayNanoInterval](from)
		for i, row := range rows {
			value := values[row]
			span := time.Duration(value.Days)*24*time.Hour + time.Duration(value.Nanoseconds)
			if value.Months != 0 || span%unit != 0 || math.Abs(float64(value.Days)*24*float64(time.Hour)+float64(value.Nanoseconds)) >= math.MaxInt64 {
				fail(pushdown.OutOfRange, "column %q stores durations, so it cannot hold months, over 292 years, or anything finer than %s", l.name, unit)
			}
			out[i] = int64(span / unit)
		}
		return dst
	}
}

// arrowNote is the schema as Arrow's readers need it to know a duration from an integer,
// or "" if there is none.
func (s *schema) arrowNote(fields []arrow.Field) string {
	leaves := s.leaves
	if !slices.ContainsFunc(leaves, func(l *leaf) bool { return l.duration != nil }) {
		return ""
	}
	noted := make([]arrow.Field, len(fields))
	for i, field := range fields {
		noted[i] = pushdown.MapScalars(Stored(field), func(scalar arrow.Field) arrow.Field {
			if leaves[0].duration != nil {
				scalar.Type = leaves[0].duration
			}
			scalar.Metadata, leaves = arrow.Metadata{}, leaves[1:]
			return scalar
		})
	}
	var message bytes.Buffer
	err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(noted, nil))).Close()
	return base64.StdEncoding.EncodeToString(must(message.Bytes(), err))
}
