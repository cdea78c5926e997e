package writes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat"
	"flightgate/pushdown"
)

func note(t *testing.T, root, name, content string) {
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
	must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o666))
}

// exercise takes a table through every mode, and reads it from a second source.
func exercise(t *testing.T, source, reader *fileformat.Source) {
	for _, step := range []struct {
		write      pushdown.Write
		rows, want string
	}{
		{change(pushdown.Create), "", ""},
		{change(pushdown.Append), "1", "1"},
		{change(pushdown.Append), "2:007 3:7", "1 2:007 3:7"},
		{only("007"), "4:007", "1 3:7 4:007"},
		{change(pushdown.OverwriteWritten), "5 6:a/b 7:.. 8:50% 9:é+", "3:7 4:007 5 6:a/b 7:.. 8:50% 9:é+"},
		{only("a/b"), "", "3:7 4:007 5 7:.. 8:50% 9:é+"},
		{change(pushdown.Overwrite), "1:7", "1:7"},
		{change(pushdown.Overwrite), "", ""},
		{change(pushdown.Replace), firstRows, firstRows},
	} {
		must(t, put(source, step.write, step.rows))
		table, err := reader.Table(t.Context(), events)
		must(t, err)
		equal(t, table.Schema().String(), columns.String())
		equal(t, rowsOf(t, reader), step.want)
	}
	fails(t, put(source, change(pushdown.Create), ""), pushdown.AlreadyExists, "events")
	must(t, source.DropTable(t.Context(), events, false))
	fails(t, source.DropTable(t.Context(), events, false), pushdown.NotFound, "events")
	must(t, put(source, change(pushdown.Create), "5:e"))
	equal(t, rowsOf(t, reader), "5:e")
	must(t, source.DropTable(t.Context(), events, false))
	equal(t, rowsOf(t, reader), absent)
	names, err := source.Tables(t.Context())
	must(t, err)
	equal(t, len(names), 0)
}

func TestEveryMode(t *testing.T) {
	root := t.TempDir()
	exercise(t, writable(t, root), readOnly(t, root))
	left, err := os.ReadDir(root)
	must(t, err)
	equal(t, len(left), 0)
}

func TestOtherToolsFilesShow(t *testing.T) {
	root := scenarios["overwrite"].newLake(t)
	must(t, put(writable(t, root), change(pushdown.Overwrite), "3:c"))
	foreign(t, root, "events/p=a/0.parquet", 1) // the name and size of one that was removed
	equal(t, rowsOf(t, writable(t, root)), "1:a 3:c")
}

func TestAnotherToolsTableKeepsItsSpellingAndTypes(t *testing.T) {
	root := t.TempDir()
	foreign(t, root, "events/2024/p=01/000000_0", 1)
	source := writable(t, root)
	table, err := source.Table(t.Context(), events)
	must(t, err)
	write := pushdown.Write{Table: events, Mode: pushdown.Append, Schema: table.Schema()}
	must(t, put(source, write, "2:1 3:2"))
	write.Schema = arrow.NewSchema(table.Schema().Fields()[:1], nil)
	must(t, put(source, write, "4"))
	equal(t, rowsOf(t, source), "1:1 2:1 3:2 4")
	folders, err := os.ReadDir(filepath.Join(root, "events/2024"))
	must(t, err)
	equal(t, fmt.Sprint(folders), "[d p=01/ d p=2/ d p=__HIVE_DEFAULT_PARTITION__/]")

	write.Mode = pushdown.Overwrite
	must(t, put(source, write, ""))
	emptied, err := readOnly(t, root).Table(t.Context(), events)
	must(t, err)
	equal(t, emptied.Schema().String(), table.Schema().String())

	note(t, root, "events/_SUCCESS", "")
	must(t, os.Mkdir(filepath.Join(root, "events/p=9"), 0o777))
	fails(t, source.DropTable(t.Context(), events, false), pushdown.FailedPrecondition, "add PURGE")
	must(t, dropping(source))
	_, err = os.Stat(filepath.Join(root, "events"))
	equal(t, os.IsNotExist(err), true)
}

func TestPlannedQueryFailsClearly(t *testing.T) {
	source := writable(t, scenarios["append"].newLake(t))
	planned, err := source.Table(t.Context(), events)
	must(t, err)
	must(t, put(source, change(pushdown.Append), "3:a"))
	rows, err := scan(planned)
	must(t, err)
	equal(t, rows, firstRows)
	must(t, put(source, only("b"), "4:b"))
	_, err = scan(planned)
	fails(t, err, pushdown.FailedPrecondition, "run the query again")
}

func TestReadingByPathFollowsTheJournal(t *testing.T) {
	root, store := scenarios["overwrite"].newLake(t), &stepped{}
	source, reader := open(t, root, store.options()), readOnly(t, root)
	states := map[string]bool{}
	store.before = func(string, string) error {
		table, err := reader.Define(t.Context(), pushdown.Definition{Paths: []string{"events/*/*.parquet"}})
		if err != nil {
			return err
		}
		rows, err := scan(table)
		states[rows] = true
		return err
	}
	must(t, scenarios["overwrite"].run(source))
	equal(t, fmt.Sprint(states), "map[1:a 2:b:true 3:b 4:c:true]")
}

func TestRefusalsChangeNothing(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"single.parquet", "plain/p=a/0.parquet", "sales/orders/0.parquet", "linking/p=a/0.parquet",
		"stream/0.parquet", "hashed/part-0-x_00001.c000.parquet"} {
		foreign(t, root, name, 1)
	}
	note(t, root, "visits/0.csv", "id,p\n1,a\n")
	note(t, root, "stream/_spark_metadata/0", "")
	note(t, root, "history/_delta_log/00000000000000000000.json", `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"format":{"provider":"parquet"},"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\"}]}"}}
`)
	must(t, os.Symlink("plain", filepath.Join(root, "alias")))
	must(t, os.Symlink("../sales/orders", filepath.Join(root, "linking/p=b")))
	before := strings.Join(filesIn(t, root), " ")
	source := open(t, root, fileformat.Options{Writable: true, Tables: map[string]map[string]string{"parts": {"paths": "plain,sales/orders"}}})
	for name, words := range map[string]string{
		"single": "single file", "visits": "csv table", "stream": "Spark streaming", "history": "Delta Lake",
		"hashed": "bucketed", "parts": "paths", "alias": "link", "linking": "link",
	} {
		write := change(pushdown.Overwrite)
		write.Table.Table = name
		overwrite := put(source, write, "2:a")
		write.Mode = pushdown.Replace
		for _, err := range []error{overwrite, put(source, write, "2:a"), source.DropTable(t.Context(), write.Table, true)} {
			if err == nil || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: got %v, want a refusal with %q", name, err, words)
			}
		}
	}
	write := change(pushdown.Replace)
	for _, write.Table.Table = range []string{"..", ".", "", "_x", "a/b", "a.b", "k=v", "2024", strings.Repeat("x", 256)} {
		fails(t, put(source, write, "2:a"), pushdown.InvalidArgument, "cannot name a folder")
	}
	write.Table = pushdown.TableName{Schema: "..", Table: "x"}
	fails(t, put(source, write, "2:a"), pushdown.InvalidArgument, "cannot name a folder")
	write.Table = pushdown.TableName{Table: "sales"}
	fails(t, put(source, write, "2:a"), pushdown.AlreadyExists, "sales/orders")
	write.Table, write.Options = events, map[string]string{"colour": "red"}
	fails(t, put(source, write, "2:a"), pushdown.InvalidArgument, "colour")
	write = pushdown.Write{Table: pushdown.TableName{Table: "plain"}, Mode: pushdown.OverwriteWritten, Schema: columns, PartitionBy: []string{"id"}}
	fails(t, put(source, write, "2:a"), pushdown.InvalidArgument, "partition columns")
	fails(t, put(readOnly(t, root), change(pushdown.Create), ""), pushdown.PermissionDenied, "--writable")
	equal(t, strings.Join(filesIn(t, root), " "), before)
}

func TestBadEntryFailsItsTableAndDeletesNothing(t *testing.T) {
	for entry, words := range map[string]string{
		`{"version":1,"step":"commit","writer":"w","removed":[{"path":"../other/0.parquet"}]}`: "outside the table",
		`{"version":4}`: "upgrade",
		`{"vers`:        "damaged",
	} {
		root := scenarios["append"].newLake(t)
		foreign(t, root, "other/0.parquet", 1)
		note(t, root, "events/_flightgate/3.json", entry)
		note(t, root, "events/_flightgate/staging/w", "")
		before := len(filesIn(t, root))
		if _, err := query(writable(t, root)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
		equal(t, len(filesIn(t, root)), before)
	}
}
