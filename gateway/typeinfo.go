package gateway

import (
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"flightgate/pushdown"
)

// xdbcType describes a scalar type to ODBC and JDBC. Zero means not applicable.
type xdbcType struct {
	code     pb.XdbcDataType
	kind     pushdown.Kind
	size     int32
	scale    int32 // the largest
	radix    int32
	unsigned bool
	prefix   string // of a literal, before its opening quote
}

// xdbcTypes is ordered by code and name, as the protocol asks.
var xdbcTypes = []xdbcType{
	{code: pb.XdbcDataType_XDBC_BIT, kind: pushdown.Boolean, size: 1},
	{code: pb.XdbcDataType_XDBC_TINYINT, kind: pushdown.TinyInt, size: 3, radix: 10},
	{code: pb.XdbcDataType_XDBC_TINYINT, kind: pushdown.UTinyInt, size: 3, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_BIGINT, kind: pushdown.BigInt, size: 19, radix: 10},
	{code: pb.XdbcDataType_XDBC_BIGINT, kind: pushdown.UBigInt, size: 20, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_VARBINARY, kind: pushdown.Blob, prefix: "BLOB "},
	{code: pb.XdbcDataType_XDBC_DECIMAL, kind: pushdown.Decimal, size: 38, scale: 38, radix: 10},
	{code: pb.XdbcDataType_XDBC_DECIMAL, kind: pushdown.HugeInt, size: 38, radix: 10},
	{code: pb.XdbcDataType_XDBC_INTEGER, kind: pushdown.Integer, size: 10, radix: 10},
	{code: pb.XdbcDataType_XDBC_INTEGER, kind: pushdown.UInteger, size: 10, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_SMALLINT, kind: pushdown.SmallInt, size: 5, radix: 10},
	{code: pb.XdbcDataType_XDBC_SMALLINT, kind: pushdown.USmallInt, size: 5, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_REAL, kind: pushdown.Float, size: 24, radix: 2},
	{code: pb.XdbcDataType_XDBC_DOUBLE, kind: pushdown.Double, size: 53, radix: 2},
	{code: pb.XdbcDataType_XDBC_INTERVAL, kind: pushdown.Interval, prefix: "INTERVAL "},
	{code: pb.XdbcDataType_XDBC_VARCHAR, kind: pushdown.JSON, prefix: "JSON "},
	{code: pb.XdbcDataType_XDBC_VARCHAR, kind: pushdown.UUID, size: 36, prefix: "UUID "},
	{code: pb.XdbcDataType_XDBC_VARCHAR, kind: pushdown.Varchar},
	{code: pb.XdbcDataType_XDBC_DATE, kind: pushdown.Date, size: 10, prefix: "DATE "},
	{code: pb.XdbcDataType_XDBC_TIME, kind: pushdown.Time, size: 15, scale: 6, prefix: "TIME "},
	{code: pb.XdbcDataType_XDBC_TIME, kind: pushdown.TimeNS, size: 18, scale: 9, prefix: "TIME_NS "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.Timestamp, size: 26, scale: 6, prefix: "TIMESTAMP "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampTZ, size: 32, scale: 6, prefix: "TIMESTAMPTZ "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampMS, size: 23, scale: 3, prefix: "TIMESTAMP_MS "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampNS, size: 29, scale: 9, prefix: "TIMESTAMP_NS "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampS, size: 19, prefix: "TIMESTAMP_S "},
}

var datetimeSubcodes = map[pb.XdbcDataType]pb.XdbcDatetimeSubcode{
	pb.XdbcDataType_XDBC_DATE:      pb.XdbcDatetimeSubcode_XDBC_SUBCODE_DATE,
	pb.XdbcDataType_XDBC_TIME:      pb.XdbcDatetimeSubcode_XDBC_SUBCODE_TIME,
	pb.XdbcDataType_XDBC_TIMESTAMP: pb.XdbcDatetimeSubcode_XDBC_SUBCODE_TIMESTAMP,
}

// typeInfoRows lists the types with this code, or all if it is nil.
func typeInfoRows(code *int32) (rows []row) {
	for _, t := range xdbcTypes {
		if code == nil || *code == int32(t.code) {
			rows = append(rows, t.row())
		}
	}
	return rows
}

func (t xdbcType) row() row {
	isText, isNumber := t.kind == pushdown.Varchar || t.kind == pushdown.JSON, t.radix != 0
	isQuoted := isText || t.prefix != ""
	searchable := pb.Searchable_SEARCHABLE_BASIC
	if isText {
		searchable = pb.Searchable_SEARCHABLE_FULL
	}
	general := t.code
	subcode, isDatetime := datetimeSubcodes[t.code]
	if isDatetime {
		general = pb.XdbcDataType_XDBC_DATETIME
	}
	return row{
		t.kind, t.code, when(t.size != 0, t.size), when(isQuoted, t.prefix+"'"), when(isQuoted, "'"),
		when(t.kind == pushdown.Decimal, []string{"precision", "scale"}),
		pb.Nullable_NULLABILITY_NULLABLE, isText, searchable, when(isNumber, t.unsigned),
		false, when(isNumber, false), // no fixed scale, no auto-increment
		t.kind, when(t.scale != 0, 0), when(t.scale != 0, t.scale),
		general, when(isDatetime, subcode), when(isNumber, t.radix), nil,
	}
}

// when gives value, or NULL where it does not apply.
func when(applies bool, value any) any {
	if !applies {
		return nil
	}
	return value
}
