package fileformat

import (
	"fmt"
	"strings"
	"testing"

	"flightgate/fileformat/internal/listing"
	"flightgate/pushdown"
)

func TestBackupsAndTemporaryFilesAreSkipped(t *testing.T) {
	endings := []string{".bak", ".BAK", ".tmp", "~", ".~1~", ".part", ".crdownload", ".1", ".20240102", ".6eF5b5da", ".1.gz", "_old", "-backup",
		" copy", " (1)", ":Zone.Identifier"}
	for format, write := range map[string]func(*lake, string){
		"parquet": func(l *lake, name string) { l.ids(name, 1) },
		"csv":     func(l *lake, name string) { l.put(name, []byte("id\n1\n")) },
		"json":    func(l *lake, name string) { l.put(name, []byte("{\"id\":1}\n")) },
	} {
		l := newLake(t)
		name := "a." + format
		others := []string{"t/000000_0.tmp", "t/~$" + name, "t/_" + name, "t/copy.bak/" + name}
		for _, ending := range endings {
			others = append(others, "t/"+name+ending, name+ending)
		}
		for _, path := range append(others, name, "t/"+name) {
			write(l, path)
		}
		source := l.serve(".", Options{})
		tables, skipped := l.names(source)
		l.equal(tables, "[main:a main:t]")
		l.equal(len(skipped), fmt.Sprint(len(others)))
		l.holds(l.table(source, "t"))("id BIGINT: 1")
		for _, path := range []string{"t", "t/*", "t/**", "t/a*", "t/**/*." + format + "*"} {
			l.holds(l.define(source, nil, path))("id BIGINT: 1")
			l.holds(l.define(source, given{"format": format}, path))("id BIGINT: 1")
		}
		for _, path := range []string{"t/" + name + ".bak", "t/*.crdownload", "t/*." + format + ".[0-9]", "t/copy.bak"} {
			l.holds(l.define(source, given{"format": format}, path))("id BIGINT: 1")
		}
		_, err := l.define(source, nil, "t/*own*")
		l.fails(err, pushdown.FailedPrecondition, "skipped", name+".crdownload")
		details := fmt.Sprint(l.scan(source).Describe(nil).Details)
		l.equal(strings.Contains(details, `{skipped files "t/000000_0.tmp" (named as a backup`), "true")
	}
}

func TestWritersNamesAreData(t *testing.T) {
	l := newLake(t)
	for i, name := range []string{
		"a.parquet.gzip", "a.parquet.snappy", "a.parquet-00000-of-00002", "9f3_data.0", "a.tmp.parquet", "x.part1", "monthly_backup",
	} {
		l.ids("t/host=a.old/"+name, i)
	}
	l.equal(len(l.rows(l.scan(l.serve(".", Options{})))), "7")
	l.ids("a.parquet.bak", 1)
	tables, _ := l.names(l.serve("a.parquet.bak", Options{}))
	l.equal(tables, "[main:a.parquet]")
}

func TestHiddenFoldersAreReportedUnlessAWriterKeepsThem(t *testing.T) {
	l := newLake(t)
	for i, name := range []string{"t/a.parquet", "t/_2023/a.parquet", "t/_temporary/0/a.parquet", "t/.git/a.parquet", "_old/a.parquet"} {
		l.ids(name, i)
	}
	source := l.serve(".", Options{})
	skipped, err := source.Skipped(t.Context())
	l.must(err)
	l.equal(skipped, fmt.Sprint([]Skipped{{Path: "_old", Reason: listing.ReasonHidden}, {Path: "t/_2023", Reason: listing.ReasonHidden}}))
	for _, path := range []string{"t", "t/*", "t/**/*.parquet"} {
		table, err := l.define(source, nil, path)
		l.holds(table, err)("id BIGINT: 0")
		l.equal(table.Scan().(pushdown.Warner).Warnings(), `[skipped "t/_2023" (`+listing.ReasonHidden+`)]`)
	}
}

func TestDasksPartsAreData(t *testing.T) {
	l := newLake(t)
	l.put("t/0.part", []byte("id\n1\n"))
	l.put("t/01.part", []byte("id\n2\n"))
	l.put("t/a.csv.part", []byte("id\n3\n"))
	source := l.serve(".", Options{Tables: map[string]map[string]string{"t": {"format": "csv"}}})
	l.equal(l.rows(l.scan(source)), "[1 2]")
}

func TestANumberedPartBesideParquetIsUnfinished(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1)
	l.ids("t/20240101.part", 2)
	l.equal(l.rows(l.scan(l.serve(".", Options{}))), "[1]")
}

func TestAFolderOfSuffixedFilesTakesNoTablesName(t *testing.T) {
	l := newLake(t)
	l.ids("t.parquet", 1)
	l.ids("t/t.parquet.1", 2)
	l.equal(l.rows(l.scan(l.serve(".", Options{}))), "[1]")
}

func TestAFolderOfSuffixedFilesSaysWhyItHasNoRows(t *testing.T) {
	l := newLake(t)
	l.ids("t/x.parquet.0", 1)
	l.ids("s/t/x.parquet.1", 2)
	source := l.serve(".", Options{})
	for _, schema := range []string{"main", "s"} {
		_, err := source.Table(t.Context(), pushdown.TableName{Schema: schema, Table: "t"})
		l.fails(err, pushdown.FailedPrecondition, "only skipped ones", "t/x.parquet.")
	}
}

func TestAPartitionMayEndAsAFolderMarkerDoes(t *testing.T) {
	l := newLake(t)
	l.put("t/k=y_$folder$/a.csv", []byte("id\n1\n"))
	l.put("t/k=z/a.csv", []byte("id\n2\n"))
	l.put("t/k=z_$folder$", nil)
	source := l.serve(".", Options{})
	l.equal(l.rows(l.scan(source)), "[1/y_$folder$ 2/z]")
	l.holds(l.define(source, nil, "t/k=y_$folder$/a.csv"))("id BIGINT: 1")
}
