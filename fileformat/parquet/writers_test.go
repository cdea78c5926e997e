package parquet

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/duckdb/duckdb-go/v2"
	parquetgo "github.com/parquet-go/parquet-go"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

func openDuckDB(t *testing.T) *sql.DB {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false")
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// renderDuckDB is render for a value from DuckDB's driver.
func renderDuckDB(value any, field arrow.Field) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case bool:
		return fmt.Sprint(vector.Bit(value))
	case float32:
		return fmt.Sprint(float64(value))
	case []byte:
		return string(value)
	case duckdb.Decimal:
		return value.Value.String()
	case duckdb.Interval:
		return fmt.Sprint(arrow.MonthDayNanoInterval{Months: value.Months, Days: value.Days, Nanoseconds: value.Micros * 1000})
	case time.Time:
		return fmt.Sprint(timeInUnits(value, pushdown.TypeOf(field).Kind))
	case []any:
		item := field.Type.(*arrow.ListType).ElemField()
		return "[" + renderEach(len(value), func(i int) string { return renderDuckDB(value[i], item) }) + "]"
	case map[string]any:
		fields := field.Type.(*arrow.StructType).Fields()
		return "{" + renderEach(len(fields), func(i int) string { return renderDuckDB(value[fields[i].Name], fields[i]) }) + "}"
	case duckdb.OrderedMap:
		entries := field.Type.(*arrow.MapType)
		return "[" + renderEach(value.Len(), func(i int) string {
			return "{" + renderDuckDB(value.Keys()[i], entries.KeyField()) + " " + renderDuckDB(value.Values()[i], entries.ItemField()) + "}"
		}) + "]"
	}
	return fmt.Sprint(value)
}

func timeInUnits(value time.Time, kind pushdown.Kind) int64 {
	switch kind {
	case pushdown.Date:
		return value.Unix() / 86400
	case pushdown.Time:
		return value.Sub(value.Truncate(24 * time.Hour)).Microseconds()
	case pushdown.TimestampNS:
		return value.UnixNano()
	}
	return value.UnixMicro()
}

// expectLikeDuckDB compares rows and scalar types with a table in DuckDB.
func expectLikeDuckDB(t *testing.T, db *sql.DB, file *testFile, table, condition string, filters ...pushdown.Expr) {
	t.Helper()
	fields := inference.Settle(openFields(file.footer))
	var selected []string
	for i, field := range fields {
		column := fmt.Sprintf("#%d", i+1)
		if kind := pushdown.TypeOf(field).Kind; kind != pushdown.Other {
			var same bool
			query := fmt.Sprintf("SELECT typeof(any_value(%s)) = typeof(NULL::%s) FROM %s", column, pushdown.TypeOf(field), table)
			if check(t, db.QueryRow(query).Scan(&same)); !same {
				t.Errorf("DuckDB does not read %s as %s", field.Name, pushdown.TypeOf(field))
			}
			if kind == pushdown.UUID || kind == pushdown.JSON {
				column += "::VARCHAR"
			}
		}
		selected = append(selected, column)
	}
	rows, err := db.Query(fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(selected, ","), table, condition))
	check(t, err)
	values, targets := make([]any, len(fields)), make([]any, len(fields))
	for i := range values {
		targets[i] = &values[i]
	}
	var want []string
	for rows.Next() {
		check(t, rows.Scan(targets...))
		want = append(want, renderEach(len(fields), func(i int) string { return renderDuckDB(values[i], fields[i]) }))
	}
	check(t, rows.Err())
	got, err := file.try(t, everything(file.footer, filters...), len(filters) > 0)
	check(t, err)
	expectRows(t, got, want...)
}

func openPath(t tester, path string) *testFile {
	data, err := os.ReadFile(path)
	check(t, err)
	return open(t, data)
}

func publicFiles(t *testing.T) []string {
	paths, err := filepath.Glob("../../../shared/parquet-testing/*.parquet")
	check(t, err)
	if len(paths) == 0 && os.Getenv("CI") != "" {
		t.Fatal("../shared/parquet-testing is missing")
	} else if len(paths) == 0 {
		t.Skip("../shared/parquet-testing is missing")
	}
	return paths
}

func TestPublicFiles(t *testing.T) {
	lz4Rows := []string{"1593604800 abc 42", "1593604800 def 7.7", "1593604801 abc 42.125", "1593604801 def 7.7"}
	byHand := map[string][]string{ // DuckDB refuses or misreads these
		"hadoop_lz4_compressed.parquet":     lz4Rows,
		"non_hadoop_lz4_compressed.parquet": lz4Rows,
		"int96_from_spark.parquet": {
			"1704141296123456", "1704070800000000", "253402225200000000", "1735599600000000", "NULL", "9089380393200000000",
		},
		"map_no_value.parquet": {
			"[{1 NULL} {2 NULL} {3 NULL}] [1 2 3] [1 2 3]",
			"[{4 NULL} {5 NULL} {6 NULL}] [4 5 6] [4 5 6]",
			"[{7 NULL} {8 NULL} {9 NULL}] [7 8 9] [7 8 9]",
		},
	}
	db := openDuckDB(t)
	for _, path := range publicFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file := openPath(t, path)
			if want, ok := byHand[filepath.Base(path)]; ok {
				expectRows(t, file.where(t), want...)
				return
			}
			expectLikeDuckDB(t, db, file, "read_parquet('"+path+"')", "true")
		})
	}
}

const everyType = `CREATE TABLE t AS SELECT i AS id, COLUMNS(* EXCLUDE i) FROM (SELECT i,
	i % 3 = 0 AS flag, (i % 200 - 100)::TINYINT AS i8, (i % 60000)::USMALLINT AS u16,
	(4294967295 - i * 99991)::UINTEGER AS u32, (18446744073709551615 - i)::UBIGINT AS u64,
	nullif(i % 7, 3)::INTEGER AS i32, (i / 3)::FLOAT AS f, CASE WHEN i % 5 > 0 THEN i / 7 END AS d,
	(i / 100 - 50)::DECIMAL(7,2) AS d4, (-i * 1001)::DECIMAL(15,2) AS d8, nullif(i % 9 - 4, 0)::DECIMAL(30,5) AS d16,
	nullif('é' || i % 11, 'é4') AS few, CASE WHEN i % 4 > 0 THEN repeat('x', i % 90) || i END AS many,
	encode('b' || i) AS bytes, md5(i::VARCHAR)::UUID AS uuid, json_object('k', i % 5) AS json,
	DATE '1969-01-01' + i::INTEGER AS day, TIME '01:02:03' + to_microseconds(i) AS time,
	make_timestamp(i * 999999937 - 99999999999) AS ts, make_timestamp_ns(i * 1001) AS ns,
	to_timestamp(i) AS tz, to_months(i % 5) + to_days(i % 3) + to_milliseconds(i) AS span, NULL::VARCHAR AS absent,
	CASE WHEN i % 6 > 0 THEN [nullif(x, 1) FOR x IN range(i % 4)] END AS list,
	CASE WHEN i % 5 > 0 THEN {x: nullif(i % 4, 2), sub: CASE WHEN i % 3 > 0 THEN {y: 's' || i % 9} END} END AS s,
	[CASE WHEN x <> 1 THEN {p: [i + y FOR y IN range(x)], q: x::VARCHAR} END FOR x IN range(i % 5)] AS deep,
	CASE WHEN i % 7 > 0 THEN MAP {'a': [i], 'b': NULL} END AS map
	FROM range(9000) r(i))`

func TestDuckDBFiles(t *testing.T) {
	db := openDuckDB(t)
	_, err := db.Exec(everyType)
	check(t, err)
	for _, options := range []string{
		"COMPRESSION snappy", "COMPRESSION zstd, PARQUET_VERSION v2", "COMPRESSION gzip, ROW_GROUP_SIZE 2048",
		"COMPRESSION brotli, PARQUET_VERSION v2, ROW_GROUP_SIZE 4096",
	} {
		t.Run(options, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "t.parquet")
			_, err := db.Exec(fmt.Sprintf("COPY t TO '%s' (%s)", path, options))
			check(t, err)
			file := openPath(t, path)
			expectLikeDuckDB(t, db, file, "t", "true")
			expectLikeDuckDB(t, db, file, "t", "few = 'é3' AND s.x IS NULL",
				compare("few", pushdown.Equal, text("é3")), compare("s.x", pushdown.IsNull, pushdown.NullValue(bigint)))
			expectLikeDuckDB(t, db, file, "t", "s.sub.y = 's2' AND id > 8000",
				compare("s.sub.y", pushdown.Equal, text("s2")), compare("id", pushdown.Greater, pushdown.IntValue(bigint, 8000)))
			if file.where(t, compare("few", pushdown.Equal, text("é2x"))); file.groupsRead != 0 {
				t.Errorf("bloom filters left %d row groups to read", file.groupsRead)
			}
		})
	}
}

func TestParquetGoFiles(t *testing.T) {
	type record struct {
		ID    int64    `parquet:"id,delta"`
		Name  string   `parquet:"name,dict"`
		Notes []string `parquet:"notes,list"`
		Bare  []int32  `parquet:"bare"`
		Score *float64 `parquet:"score,optional"`
	}
	var records []record
	var want []string
	for i := range 3000 {
		r := record{ID: int64(i), Name: fmt.Sprint("n", i%5), Notes: slices.Repeat([]string{"x"}, i%40), Bare: make([]int32, i%3)}
		score := "NULL"
		if i%2 == 0 {
			r.Score, score = new(float64(i)), fmt.Sprint(i)
		}
		records, want = append(records, r), append(want, fmt.Sprint(i, " ", r.Name, " ", r.Notes, " ", r.Bare, " ", score))
	}
	for version := 1; version <= 2; version++ {
		var out bytes.Buffer
		check(t, parquetgo.Write(&out, records, parquetgo.DataPageVersion(version), parquetgo.PageBufferSize(512), parquetgo.Compression(&parquetgo.Lz4Raw)))
		file := open(t, out.Bytes())
		expectRows(t, file.where(t), want...)
		expectRows(t, file.where(t, compare("id", pushdown.In, valuesOf(bigint, 7, 1500, 2999)...)), want[7], want[1500], want[2999])
	}
}
