package decode

import (
	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/pushdown"
)

// format is a pair of a wire type and the Arrow layout that it goes into.
type format uint8

const (
	asBool format = iota + 1
	asWord16
	asWord32
	asWord64
	asInteger // of another width than the wire's
	asFloatWidened
	asDecimal
	asNumericDouble
	asDate
	asTimestamp
	asInterval
	asBytes
	asPadded
	asJSONB
	asUUID
	asList
)

type pairing struct {
	oid  uint32
	kind pushdown.Kind
}

var formats = map[pairing]format{
	{pgtype.BoolOID, pushdown.Boolean}:            asBool,
	{pgtype.Int2OID, pushdown.SmallInt}:           asWord16,
	{pgtype.Int4OID, pushdown.Integer}:            asWord32,
	{pgtype.Int8OID, pushdown.BigInt}:             asWord64,
	{pgtype.Float4OID, pushdown.Float}:            asWord32,
	{pgtype.Float4OID, pushdown.Double}:           asFloatWidened,
	{pgtype.Float8OID, pushdown.Double}:           asWord64,
	{pgtype.NumericOID, pushdown.Decimal}:         asDecimal,
	{pgtype.NumericOID, pushdown.HugeInt}:         asDecimal,
	{pgtype.NumericOID, pushdown.Double}:          asNumericDouble,
	{pgtype.DateOID, pushdown.Date}:               asDate,
	{pgtype.TimeOID, pushdown.Time}:               asWord64,
	{pgtype.TimestampOID, pushdown.Timestamp}:     asTimestamp,
	{pgtype.TimestamptzOID, pushdown.TimestampTZ}: asTimestamp,
	{pgtype.IntervalOID, pushdown.Interval}:       asInterval,
	{pgtype.TextOID, pushdown.Varchar}:            asBytes,
	{pgtype.VarcharOID, pushdown.Varchar}:         asBytes,
	{pgtype.NameOID, pushdown.Varchar}:            asBytes,
	{pgtype.BPCharOID, pushdown.Varchar}:          asPadded,
	{pgtype.ByteaOID, pushdown.Blob}:              asBytes,
	{pgtype.JSONOID, pushdown.JSON}:               asBytes,
	{pgtype.JSONBOID, pushdown.JSON}:              asJSONB,
	{pgtype.UUIDOID, pushdown.UUID}:               asUUID,
}

// formatOf returns zero if values of the type cannot become the kind.
func formatOf(oid uint32, kind pushdown.Kind) format {
	if f, ok := formats[pairing{oid, kind}]; ok {
		return f
	}
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		switch kind {
		case pushdown.TinyInt, pushdown.SmallInt, pushdown.Integer, pushdown.BigInt, pushdown.HugeInt:
			return asInteger
		}
	}
	return 0
}

// wireSizes holds the length of the values of each format that has just one.
var wireSizes = [asList + 1]int{
	asBool: 1, asWord16: 2, asWord32: 4, asWord64: 8, asFloatWidened: 4,
	asDate: 4, asTimestamp: 8, asInterval: 16, asUUID: 16,
}
