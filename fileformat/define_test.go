package fileformat

import (
	"os"
	"strings"
	"testing"

	"flightgate/fileformat/internal/table"
	"flightgate/pushdown"
)

type given = map[string]string

func (l *lake) define(source *Source, options given, paths ...string) (pushdown.Table, error) {
	return source.Define(l.Context(), pushdown.Definition{Paths: paths, Options: options})
}

func (l *lake) holds(table pushdown.Table, err error) func(want string) {
	return func(want string) {
		l.Helper()
		l.must(err)
		l.equal(describe(table.Schema())+": "+strings.Join(l.rows(table.Scan()), " "), want)
	}
}

func TestDefinitions(t *testing.T) {
	l := newLake(t)
	l.ids("t/day=1/a.parquet", 1)
	l.ids("t/day=2/b.parquet", 2)
	l.ids("u/day=3/deep/c.parquet", 3)
	l.ids("odd[1].parquet", 4)
	l.put("t/README.md", nil)
	source := l.serve(".", Options{})
	const plain, byDay = "id BIGINT: ", "id BIGINT, day INTEGER: "
	for _, c := range []struct {
		paths   string
		options given
		want    string
	}{
		{"t", nil, byDay + "1/1 2/2"},
		{l.path("t/"), nil, byDay + "1/1 2/2"},
		{"t u t/", nil, byDay + "1/1 2/2 3/3"},
		{"t/day=1", nil, plain + "1"},
		{"t/day=1/a.parquet t/day=2/b.parquet", nil, plain + "1 2"},
		{"t/day=1", given{"basePath": "t"}, byDay + "1/1"},
		{"t/day=1/*.parquet", given{"hive_partitioning": "true", "union_by_name": "true"}, byDay + "1/1"},
		{"t", given{"hive_partitioning": "false"}, plain + "1 2"},
		{"t/*", nil, byDay + "1/1 2/2"},
		{"t/**", nil, byDay + "1/1 2/2"},
		{"*/day=[!2]", nil, byDay + "1/1 3/3"},
		{"**/{b,c,z}.parquet", nil, byDay + "2/2 3/3"},
		{"odd[1].parquet", nil, plain + "4"},
		{"t", given{"partitions": `{"day=0": "u/day=3/deep"}`}, byDay + "3/0 1/1 2/2"},
		{"t", given{"null_marker": "1"}, byDay + "2/2 1/(null)"},
	} {
		l.holds(l.define(source, c.options, strings.Fields(c.paths)...))(c.want)
	}
}

func TestRefusedDefinitions(t *testing.T) {
	l := newLake(t)
	l.days(1)
	l.ids("../outside/f.parquet", 1)
	l.ids("logged/part/f.parquet", 1)
	l.put("logged/_delta_log/x", nil)
	l.put("_private/key.csv", nil)
	l.must(os.Symlink(l.path("../outside"), l.path("link")))
	source := l.serve(".", Options{})
	for code, paths := range map[pushdown.Code][]string{
		pushdown.PermissionDenied: {"../outside", "../missing", l.path("../outside/f.parquet"), "link", "link/f.parquet",
			"link/missing", "link/*", "{t,..}/outside", "_private/key.csv", "{t,_private}/key.csv"},
		pushdown.NotFound:           {"missing", "missing/f", "t/*.csv", "t/day=1/f.parquet/x"},
		pushdown.FailedPrecondition: {"logged/part", "logged/part/f.parquet", "logged/*/*.parquet", "lo*/part", "l?nk/*"},
		pushdown.InvalidArgument:    {"", "t/[", "a\x00b"},
	} {
		for _, path := range paths {
			_, err := l.define(source, nil, path)
			l.fails(err, code)
		}
	}
	for word, options := range map[string]given{
		"nearest is merge_schema": {"merge_shema": "all"}, "legacy, corrected": {"datetimeRebaseMode": "old"},
		"go together": {"buckets": "4"}, "header does not apply": {"header": "true"}, "not a folder above": {"base_path": "logged"},
		"_delta_log": {"format": "delta"}, "same option": {"basePath": "t", "base_path": "t"},
		"same location": {"partitions": `{"day=2": "t/day=1", "day=3": "t/day=1"}`},
	} {
		_, err := l.define(source, options, "t")
		l.fails(err, pushdown.InvalidArgument, word)
	}
}

func TestConfiguredTables(t *testing.T) {
	l := newLake(t)
	l.days(1)
	l.put("raw/rows.dat", nil)
	source := l.serve(".", Options{Tables: map[string]given{
		"T": {"null_marker": "1"}, "old.first": {"path": "t/day=1"}, "raw": {"format": "csv"}, "typo": {"merge_schema": "all"},
	}})
	tables, skipped := l.names(source)
	l.equal([][]string{tables, skipped}, "[[main:raw main:t old:first] [typo]]")
	l.holds(l.table(source, "t"))("id BIGINT, day VARCHAR: 10/(null) 11/(null) 12/(null) 13/(null)")
	l.holds(source.Table(t.Context(), pushdown.TableName{Schema: "old", Table: "first"}))("id BIGINT: 10 11 12 13")
	_, err := Open(l.root, Options{Tables: map[string]given{"t": {"path": "../x"}}})
	l.fails(err, pushdown.PermissionDenied, `table "t"`)
}

func TestWhichFilesBelong(t *testing.T) {
	for files, want := range map[string]string{
		"a.parquet notes.txt x.txt dataset_info.json README": "parquet: a.parquet",
		"a.parquet b.json part-0.txt c.orc":                  "parquet: a.parquet !b.json !c.orc !part-0.txt",
		"a.csv b.csv.gz README.txt schema.json c.txt d.tsv":  "csv: a.csv b.csv.gz !c.txt !d.tsv",
		"k=1/a.json k=1/stats.json manifest.json":            "json: k=1/a.json k=1/stats.json",
		"k=1/a.csv listing.json":                             "csv: k=1/a.csv",
		"a.txt b.txt LICENSE":                                "text: a.txt b.txt",
	} {
		l := newLake(t)
		for name := range strings.FieldsSeq(files) {
			l.put("t/"+name, nil)
		}
		snapshot, err := l.serve(".", Options{}).set.List(t.Context(), table.Location{Path: "t"}, nil)
		l.must(err)
		listed := snapshot.Manifest()
		got := listed.Format.Name + ":"
		for _, file := range listed.Files {
			got += map[bool]string{true: " ", false: " !"}[file.Err == nil] + strings.TrimPrefix(file.Path, "t/")
		}
		l.equal(got, want)
		l.equal(len(listed.Files)+len(listed.Skipped) == len(strings.Fields(files)), "true")
	}
}

func TestMergeSchemaOption(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1)
	l.write("t/b.parquet", `{"id":2,"extra":3}`, integer.Field("id"), integer.Field("extra"))
	source := l.serve(".", Options{SchemaFiles: 1})
	l.holds(l.define(source, given{"merge_schema": "all"}, "t"))("id BIGINT, extra INTEGER: 1/(null) 2/3")
	l.holds(l.define(source, given{"mergeSchema": "false"}, "t"))("id BIGINT: 1 2")
	l.write("t/c.parquet", `{"id":"x"}`, varchar.Field("id"))
	table, err := l.define(source, given{"merge_schema": "off"}, "t")
	l.must(err)
	_, err = l.try(table.Scan(), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, "t/c.parquet", "id")
}
