package text

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/pushdown"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type inMemory struct{ io.ReaderAt }

func (inMemory) Close() error { return nil }

func fileOf(name, content string) File {
	return File{name, int64(len(content)), func(context.Context) (Content, error) { return inMemory{strings.NewReader(content)}, nil }}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// table is files of one format, named a, b and so on.
type table struct {
	extension string
	contents  []string
	options   map[string]string
	declared  string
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

func (tb table) as(ddl string) table { tb.declared = ddl; return tb }

func (tb table) sniff(t testing.TB) (files []File, layout *Layout, err error) {
	for i, content := range tb.contents {
		files = append(files, fileOf(string(rune('a'+i))+tb.extension, content))
	}
	var declared []arrow.Field
	if tb.declared != "" {
		declared, err = ParseColumns(tb.declared)
		must(t, err)
	}
	format, _ := FormatOf(tb.extension)
	layout, err = Sniff(t.Context(), format, files, declared, tb.options)
	return files, layout, err
}

// read prints the schema and then each row, on a line each.
func (tb table) read(t testing.TB) (string, error) {
	files, layout, err := tb.sniff(t)
	if err != nil {
		return "", err
	}
	var names, typed []string
	for _, field := range layout.Schema().Fields() {
		names, typed = append(names, field.Name), append(typed, field.Name+" "+pushdown.TypeName(field))
	}
	lines := []string{strings.Join(typed, ", ")}
	for _, file := range files {
		rows, err := readRows(t, file, layout, Request{Columns: names})
		if err != nil {
			return "", err
		}
		lines = append(lines, rows...)
	}
	return strings.Join(lines, "\n"), nil
}

func readRows(t testing.TB, file File, layout *Layout, request Request) (rows []string, err error) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	reader, err := NewReader(t.Context(), file, layout, request, pushdown.ReadOptions{Allocator: allocator})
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
		t.Errorf("%s gave\n%.500s\nwant\n%.500s\nerror: %v", excerpt(tb.contents[0]), got, want, err)
	}
}

func (tb table) refuse(t *testing.T, code pushdown.Code, words ...string) {
	t.Helper()
	got, err := tb.read(t)
	if err == nil {
		t.Errorf("%s gave\n%.300s\nwant an error with %q", excerpt(tb.contents[0]), got, words)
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
