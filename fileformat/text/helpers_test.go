package text

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/fileformat/format"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fileOf(name, content string) format.File { return format.InMemory(name, []byte(content)) }

// wanted is whole columns, and a limit.
type wanted struct {
	Columns []string
	Limit   int64
	Star    bool
	Found   func(string)
}

// of takes a dot in a name to lead into a struct.
func (w wanted) of(l *layout) format.Request {
	request := format.Request{Limit: w.Limit, Star: w.Star, Found: w.Found}
	for _, name := range w.Columns {
		path := pushdown.Path(strings.Split(name, "."))
		field, _ := path.Find(l.Schema().Fields())
		request.Columns = append(request.Columns, format.Column{Path: path, Field: field})
	}
	return request
}

func bind(t testing.TB, d driver, table format.Table) (*layout, error) {
	bound, err := d.Bind(t.Context(), table)
	found, _ := bound.(*layout)
	return found, err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// table is files of one format, named a, b and so on.
type table struct {
	extension       string
	contents        []string
	options         map[string]string
	declared, types string
	findings        []string
}

func csvTable(contents ...string) table  { return table{extension: ".csv", contents: contents} }
func jsonTable(contents ...string) table { return table{extension: ".json", contents: contents} }

func (tb table) with(pairs ...string) table {
	tb.options = map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		tb.options[pairs[i]] = pairs[i+1]
	}
	return tb
}

func (tb table) as(columns string) table { tb.declared = columns; return tb }

func (tb table) typed(columns string) table { tb.types = columns; return tb }

func (tb table) sniff(t testing.TB) (files []format.File, layout *layout, err error) {
	for i, content := range tb.contents {
		files = append(files, fileOf(string(rune('a'+i))+tb.extension, content))
	}
	parse := func(columns string) (fields []arrow.Field) {
		if columns != "" {
			fields, err = pushdown.ParseColumns(columns)
			must(t, err)
		}
		return fields
	}
	all := []*format.Format{CSV, TSV, JSON, Lines}
	named := all[slices.IndexFunc(all, func(f *format.Format) bool { return strings.HasPrefix(strings.ToLower(tb.extension), f.Extensions[0]) })]
	options := format.Options{}
	for spelling, value := range tb.options {
		name, _ := named.Driver.ParseOption(spelling, value)
		options[name] = value
	}
	layout, err = bind(t, named.Driver.(driver), format.Table{Sample: files, Declared: parse(tb.declared), Types: parse(tb.types), Findings: tb.findings, Options: options})
	return files, layout, err
}

// read prints the schema and then each row, on a line each.
func (tb *table) read(t testing.TB, columns ...string) (string, error) {
	files, layout, err := tb.sniff(t)
	if err != nil {
		return "", err
	}
	record := func(finding string) { tb.findings = append(tb.findings, finding) }
	request := wanted{Columns: columns, Star: columns == nil, Found: record}
	var typed []string
	for _, field := range layout.Schema().Fields() {
		if typed = append(typed, field.Name+" "+pushdown.TypeName(field)); request.Star {
			request.Columns = append(request.Columns, field.Name)
		}
	}
	lines := []string{strings.Join(typed, ", ")}
	for _, file := range files {
		rows, err := readRows(t, file, layout, request)
		if errors.As(err, new(format.Unsampled)) {
			layout.Learn(t.Context(), files, record)
		}
		if err != nil {
			return "", err
		}
		lines = append(lines, rows...)
	}
	return strings.Join(lines, "\n"), nil
}

func readRows(t testing.TB, file format.File, layout *layout, request wanted) (rows []string, err error) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	reader, err := layout.Open(t.Context(), file, request.of(layout), pushdown.ReadOptions{Allocator: allocator})
	if err != nil {
		return nil, err
	}
	defer func() { must(t, reader.Close()) }()
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, strings.ReplaceAll(column.ValueStr(row), "(null)", "∅"))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		batch.Release()
	}
}

func (tb table) expect(t *testing.T, want string) {
	t.Helper()
	if got, err := tb.read(t); err != nil || got != want {
		t.Errorf("%s gave\n%.500s\nwant\n%.500s\nerror: %v", textvalue.Excerpt(tb.contents[0]), got, want, err)
	}
}

func (tb table) refuse(t *testing.T, code pushdown.Code, words ...string) {
	t.Helper()
	got, err := tb.read(t)
	if err == nil {
		t.Errorf("%s gave\n%.300s\nwant an error with %q", textvalue.Excerpt(tb.contents[0]), got, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) || pushdown.CodeOf(err) != code {
			t.Errorf("error %d %q, want %d with %q", pushdown.CodeOf(err), err, code, word)
		}
	}
}

func compress[W io.WriteCloser](t *testing.T, content string, open func(io.Writer) W) string {
	var packed bytes.Buffer
	writer := open(&packed)
	_, err := io.WriteString(writer, content)
	must(t, errors.Join(err, writer.Close()))
	return packed.String()
}
