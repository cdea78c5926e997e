package conformance_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

type object = map[string]any

var deltaTypes = map[string]string{
	"SMALLINT": "short", "BIGINT": "long", "VARCHAR": "string", "BLOB": "binary",
	"TIMESTAMP": "timestamp_ntz", "TIMESTAMP WITH TIME ZONE": "timestamp",
}

// deltaFixture writes its own logs, with many files to prune. Tables from real
// writers are in tests/lake.
var deltaFixture = conformance.Fixture{
	Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
		dir := t.TempDir()
		for _, table := range tables {
			writeDelta(t, native, dir, table)
		}
		return new(meter).open(t, dir)
	},
	Lacks: []conformance.Trait{conformance.NonFinite, conformance.Unsigned, conformance.Nested, conformance.Exotic},
}

func TestDelta(t *testing.T) { conformance.RunRandom(t, deltaFixture) }

func writeDelta(t testing.TB, native *conformance.Native, dir string, table conformance.Table) {
	schema, statistics := describeForDelta(t, native, table)
	root, features := filepath.Join(dir, table.Name), []string{"timestampNtz"}
	var log bytes.Buffer
	record := func(action string, fields object) {
		harness.Must(t, json.NewEncoder(&log).Encode(object{action: fields}))
	}
	record("protocol", object{"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features})
	record("metaData", object{
		"id": table.Name, "format": object{"provider": "parquet"}, "schemaString": schema,
		"partitionColumns": append([]string{}, table.PartitionBy...), "configuration": object{},
	})
	add := func(query string, partition object) {
		name := fmt.Sprint(log.Len(), ".parquet")
		writeFile(t, native, query, filepath.Join(root, name), asWritten)
		info, err := os.Stat(filepath.Join(root, name))
		harness.Must(t, err)
		record("add", object{
			"path": name, "partitionValues": partition, "size": info.Size(), "modificationTime": 0, "dataChange": true,
			"stats": native.Strings(t, "SELECT "+statistics+" FROM ("+query+")")[0],
		})
	}
	eachPartition(t, native, dir, table, func(query, path string) {
		if table.PartitionBy != nil {
			add(query, partitionValues(t, strings.TrimPrefix(path, root)))
			return
		}
		for _, ids := range []string{"id < 8", "id BETWEEN 8 AND 15", "id BETWEEN 16 AND 99", "id > 99"} {
			add(query+" WHERE "+ids, object{})
		}
	})
	harness.Must(t, os.MkdirAll(filepath.Join(root, "_delta_log"), 0o750))
	harness.Must(t, os.WriteFile(filepath.Join(root, "_delta_log", fmt.Sprintf("%020d.json", 0)), log.Bytes(), 0o600))
}

func partitionValues(t testing.TB, hivePath string) object {
	values := object{}
	for folder := range strings.SplitSeq(hivePath, "/") {
		if key, escaped, ok := strings.Cut(folder, "="); ok {
			value, err := url.PathUnescape(escaped)
			harness.Must(t, err)
			if values[key] = value; value == "__HIVE_DEFAULT_PARTITION__" {
				values[key] = nil
			}
		}
	}
	return values
}

// describeForDelta returns a table's schema, and the SQL for a file's statistics.
func describeForDelta(t testing.TB, native *conformance.Native, table conformance.Table) (schema, statistics string) {
	rows, err := native.Rows("DESCRIBE " + table.Name)
	harness.Must(t, err)
	var fields []object
	var bounds, nulls []string
	for _, row := range rows {
		name, sqlType := fmt.Sprint(row[0]), fmt.Sprint(row[1])
		declared, differs := deltaTypes[sqlType]
		if !differs {
			declared = strings.ToLower(sqlType)
		}
		fields = append(fields, object{"name": name, "type": declared, "nullable": true, "metadata": object{}})
		if slices.Contains(table.PartitionBy, name) || sqlType == "BLOB" {
			continue
		}
		bound := "@(" + name + ")"
		if zone, isTimestamp := map[string]string{"timestamp": "Z", "timestamp_ntz": ""}[declared]; isTimestamp {
			bound = "strftime(" + bound + ", '%Y-%m-%dT%H:%M:%S.%g" + zone + "')" // cut to milliseconds, as Spark does
		}
		bounds, nulls = append(bounds, name+": "+bound), append(nulls, name+": count(*) - count("+name+")")
	}
	encoded, err := json.Marshal(object{"type": "struct", "fields": fields})
	harness.Must(t, err)
	all := strings.Join(bounds, ", ")
	return string(encoded), fmt.Sprintf("to_json({numRecords: count(*), minValues: {%s}, maxValues: {%s}, nullCount: {%s}})::VARCHAR",
		strings.ReplaceAll(all, "@", "min"), strings.ReplaceAll(all, "@", "max"), strings.Join(nulls, ", "))
}
