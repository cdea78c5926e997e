package engine_test

import (
	"strings"
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/engine/enginetest"
	"flightgate/pushdown"
)

func TestDeclaredTypesMeanWhatTheyDoInDuckDB(t *testing.T) {
	binder := enginetest.New(t).Binder("")
	for spelling := range strings.SplitSeq("bool|logical|int1|int2|int16|short|int|int4|int32|integral|signed|int8|int64|long|oid|int128|"+
		"uint8|uint16|uint32|uint64|real|float4|float8|double precision|dec|numeric(7)|decimal(7,2)|guid|text|string|char|char(3)|"+
		"character varying(9)|bpchar|nvarchar|json|binary|varbinary|bytea|datetime|timestamp_us|timestamp(0)|timestamp(1)|timestamp(3)|"+
		"timestamp(4)|timestamp(7)|timestamp without time zone|timestamp with time zone|time|time_ns|interval|row(a int)[][]|map(int, date[])", "|") {
		fields, err := pushdown.ParseColumns("c " + spelling)
		shape, theirs := binder.Describe(t.Context(), engine.Scope{TimeZone: "UTC"}, "SELECT CAST(NULL AS "+spelling+") AS c")
		if err != nil || theirs != nil || !fields[0].Equal(shape.Columns[0]) {
			t.Errorf("%s is %v (%v), and in DuckDB %v (%v)", spelling, fields, err, shape.Columns, theirs)
		}
	}
}
