package fileformat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/formats"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

// marked is a table format for tests. Its table is the files in its folder, and a
// file has deletes if the marker folder has one of the same name.
type marked struct {
	partitioning.Layout
	manifest tableformat.Manifest
	deletes  []storage.Entry
}

var markedFormat = &tableformat.Format{Name: "marked", Title: "a marked table", Marker: "_deletes"}

func (*marked) Load(ctx context.Context, table tableformat.Table, _ tableformat.Snapshot) (tableformat.Snapshot, error) {
	files, err := table.Store.List(ctx, table.Path)
	deletes, failure := table.Store.List(ctx, path.Join(table.Path, markedFormat.Marker))
	files = slices.DeleteFunc(files, func(file storage.Entry) bool { return file.Folder })
	return &marked{manifest: tableformat.Manifest{Format: formats.Default, Files: files, Log: markedFormat, Folder: table.Path}, deletes: deletes}, errors.Join(err, failure)
}

func (m *marked) Manifest() *tableformat.Manifest { return &m.manifest }
func (m *marked) Same(tableformat.Snapshot) bool  { return false }
func (m *marked) Outdated(context.Context) bool   { return false }

func (m *marked) Schema() (*tableformat.Schema, error) {
	return &tableformat.Schema{Columns: []arrow.Field{bigint.Field("id")}, Partitioner: m.Layout}, nil
}

func (m *marked) Statistics(file string) *tableformat.Statistics {
	known := &tableformat.Statistics{Rows: -1, Bounds: func(pushdown.Path) pushdown.Bounds { return pushdown.Bounds{} }}
	for _, deletes := range m.deletes {
		if deletes.Name == path.Base(file) {
			known.Deletes = append(known.Deletes, deletes.Object)
		}
	}
	return known
}

// withMarked registers that format, and writes a table whose first file has deletes.
func (l *lake) withMarked(name string) {
	before := tableFormats
	markedFormat.Loader, tableFormats = &marked{}, append(slices.Clip(tableFormats), markedFormat)
	l.Cleanup(func() { tableFormats = before })
	l.ids(name+"/a.parquet", 1, 2, 3, 4)
	l.ids(name+"/b.parquet", 5, 6, 7, 8)
	l.put(name+"/_deletes/a.parquet", nil)
}

func TestAFileWithDeletesIsNeverReadWhole(t *testing.T) {
	l := newLake(t)
	l.withMarked("t")
	source := l.serve(".", Options{})
	l.equal(l.rows(l.scan(source, is(id, pushdown.Greater, 6))), "[7 8]")
	_, err := l.try(l.aggregated(l.scan(source), nil, countRows), pushdown.PlanOptions{})
	l.fails(err, pushdown.Unimplemented, "t/a.parquet", "deleted rows")
}

// workOf reads a case such as "t, day = 2, id > 21, by day, max id, order id desc, limit 3".
func (l *lake) workOf(source *Source, question string) pushdown.Scan {
	clauses := strings.Split(question, ", ")
	table, err := l.table(source, clauses[0])
	l.must(err)
	columns := map[string]pushdown.Expr{"id": id, "day": day}
	operators := map[string]pushdown.Op{"=": pushdown.Equal, "<": pushdown.Less, ">": pushdown.Greater}
	var work pushdown.Work
	var aggregate pushdown.Aggregate
	var order []pushdown.SortKey
	for _, clause := range clauses[1:] {
		words := strings.Fields(clause)
		number, _ := strconv.ParseInt(words[len(words)-1], 10, 64)
		switch words[0] {
		case "count":
			aggregate.Measures, work.Aggregate = append(aggregate.Measures, countRows), &aggregate
		case "max":
			aggregate.Measures, work.Aggregate = append(aggregate.Measures, measure(pushdown.Max, columns[words[1]])), &aggregate
		case "by":
			aggregate.Keys = append(aggregate.Keys, columns[words[1]])
		case "order":
			order = append(order, pushdown.SortKey{Expr: columns[words[1]], Descending: len(words) > 2})
		case "limit":
			work.Limit = &pushdown.Limit{Rows: number, Order: order}
		default:
			work.Filters = append(work.Filters, is(columns[words[0]], operators[words[1]], number))
		}
	}
	offered, _ := pushdown.Offer(table.Scan(), work)
	return offered
}

// planOf prints the files and row groups of a scan's splits, and the rows that footers gave.
func (l *lake) planOf(s pushdown.Scan) (plan string) {
	splits, err := l.splits(s, pushdown.PlanOptions{})
	l.must(err)
	for _, split := range splits {
		var data struct {
			Parts []struct {
				Path   string
				Groups []int
			}
			Answers [][]pushdown.Value
			Ranked  []json.RawMessage
		}
		l.must(json.Unmarshal(split.Data, &data))
		for _, ranked := range data.Ranked {
			own := data
			own.Parts, own.Ranked = nil, nil
			l.must(json.Unmarshal(ranked, &own))
			data.Parts = append(data.Parts, own.Parts...)
		}
		for _, part := range data.Parts {
			plan += strings.TrimSuffix(fmt.Sprint("read ", part.Path, " ", part.Groups), " []") + "\n"
		}
		for _, row := range data.Answers {
			plan += "from footers:"
			for _, value := range row {
				plan += " " + value.Text()
			}
			plan += "\n"
		}
	}
	return cmp.Or(plan, "nothing\n")
}

func TestPlans(t *testing.T) {
	const name, divider = "testdata/plans.txt", "\n----\n"
	l := newLake(t)
	l.days(3)
	l.withMarked("marked")
	l.put("text/day=1/f.csv", []byte("id\n10\n11\n"))
	l.put("text/day=2/f.csv", []byte("id\n20\n21\n"))
	source := l.serve(".", Options{})
	content, err := os.ReadFile(name)
	l.must(err)
	cases := strings.Split(strings.TrimSpace(string(content)), "\n\n")
	for i, each := range cases {
		if question, want, isCase := strings.Cut(each, divider); isCase {
			got := strings.TrimSpace(l.planOf(l.workOf(source, question)))
			if cases[i] = question + divider + got; got != want && !*update {
				t.Errorf("%s\ngot:\n%s\nwant:\n%s", question, got, want)
			}
		}
	}
	if *update {
		l.must(os.WriteFile(name, []byte(strings.Join(cases, "\n\n")+"\n"), 0o600))
	}
}
