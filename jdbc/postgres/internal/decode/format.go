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
	asDecimal
	asDate
	asTimestamp
	asInterval
	asBytes
	asPadded
	asJSONB
	asUUID
	asList
	asStruct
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
	{pgtype.Float8OID, pushdown.Double}:           asWord64,
	{pgtype.NumericOID, pushdown.Decimal}:         asDecimal,
	{pgtype.NumericOID, pushdown.HugeInt}:         asDecimal,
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
	{pgtype.TextOID, pushdown.JSON}:               asBytes,
	{pgtype.JSONOID, pushdown.JSON}:               asBytes,
	{pgtype.JSONBOID, pushdown.JSON}:              asJSONB,
	{pgtype.UUIDOID, pushdown.UUID}:               asUUID,
}

// wireSizes holds the length of the values of each format that has just one.
var wireSizes = [asStruct + 1]int{
	asBool: 1, asWord16: 2, asWord32: 4, asWord64: 8,
	asDate: 4, asTimestamp: 8, asInterval: 16, asUUID: 16,
}
