package flight

import (
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// xdbcType describes a scalar type to ODBC and JDBC. Zero means not applicable.
type xdbcType struct {
	code     pb.XdbcDataType
	kind     pushdown.Kind
	radix    int32
	unsigned bool
	prefix   string // of a literal, before its opening quote
}

// xdbcTypes is ordered by code and name, as the protocol asks.
var xdbcTypes = []xdbcType{
	{code: pb.XdbcDataType_XDBC_BIT, kind: pushdown.Boolean},
	{code: pb.XdbcDataType_XDBC_TINYINT, kind: pushdown.TinyInt, radix: 10},
	{code: pb.XdbcDataType_XDBC_TINYINT, kind: pushdown.UTinyInt, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_BIGINT, kind: pushdown.BigInt, radix: 10},
	{code: pb.XdbcDataType_XDBC_BIGINT, kind: pushdown.UBigInt, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_VARBINARY, kind: pushdown.Blob, prefix: "BLOB "},
	{code: pb.XdbcDataType_XDBC_DECIMAL, kind: pushdown.Decimal, radix: 10},
	{code: pb.XdbcDataType_XDBC_DECIMAL, kind: pushdown.HugeInt, radix: 10},
	{code: pb.XdbcDataType_XDBC_INTEGER, kind: pushdown.Integer, radix: 10},
	{code: pb.XdbcDataType_XDBC_INTEGER, kind: pushdown.UInteger, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_SMALLINT, kind: pushdown.SmallInt, radix: 10},
	{code: pb.XdbcDataType_XDBC_SMALLINT, kind: pushdown.USmallInt, radix: 10, unsigned: true},
	{code: pb.XdbcDataType_XDBC_REAL, kind: pushdown.Float, radix: 2},
	{code: pb.XdbcDataType_XDBC_DOUBLE, kind: pushdown.Double, radix: 2},
	{code: pb.XdbcDataType_XDBC_INTERVAL, kind: pushdown.Interval, prefix: "INTERVAL "},
	{code: pb.XdbcDataType_XDBC_VARCHAR, kind: pushdown.JSON, prefix: "JSON "},
	{code: pb.XdbcDataType_XDBC_VARCHAR, kind: pushdown.UUID, prefix: "UUID "},
	{code: pb.XdbcDataType_XDBC_VARCHAR, kind: pushdown.Varchar},
	{code: pb.XdbcDataType_XDBC_DATE, kind: pushdown.Date, prefix: "DATE "},
	{code: pb.XdbcDataType_XDBC_TIME, kind: pushdown.Time, prefix: "TIME "},
	{code: pb.XdbcDataType_XDBC_TIME, kind: pushdown.TimeNS, prefix: "TIME_NS "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.Timestamp, prefix: "TIMESTAMP "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampTZ, prefix: "TIMESTAMPTZ "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampMS, prefix: "TIMESTAMP_MS "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampNS, prefix: "TIMESTAMP_NS "},
	{code: pb.XdbcDataType_XDBC_TIMESTAMP, kind: pushdown.TimestampS, prefix: "TIMESTAMP_S "},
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
	size, scale := result.TypeSize(t.kind)
	general := t.code
	subcode, isDatetime := datetimeSubcodes[t.code]
	if isDatetime {
		general = pb.XdbcDataType_XDBC_DATETIME
	}
	return row{
		t.kind, t.code, when(size != 0, size), when(isQuoted, t.prefix+"'"), when(isQuoted, "'"),
		when(t.kind == pushdown.Decimal, []string{"precision", "scale"}),
		pb.Nullable_NULLABILITY_NULLABLE, isText, searchable, when(isNumber, t.unsigned),
		false, when(isNumber, false), // no fixed scale, no auto-increment
		t.kind, when(scale != 0, 0), when(scale != 0, scale),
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
