package text

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

func TestCuttingGivesDuckDBsCells(t *testing.T) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	must(t, err)
	defer func() { must(t, db.Close()) }()
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", " ", ",", ",", `"`, `"`, `","`, `\`, "é", "\t", "'", "0123456789", "\n", "-", "\x01", ",a"}
	for _, d := range []*dialect{
		{separator: []byte(","), quote: '"', escape: '"'},
		{separator: []byte(","), quote: '"', escape: '\\'},
		{separator: []byte(",a"), quote: '"', escape: '"'},
		{separator: []byte(",,"), quote: '"', escape: '"'},
		{separator: []byte(",")},
	} {
		for _, irregular := range []bool{false, true} {
			const width = 2
			f, b := &csvFile{dialect: d, layout: &layout{settings: &settings{}}}, &block{}
			for len(b.lines) < 2*cutCells/width {
				var line strings.Builder
				for range random.IntN(9) {
					line.WriteString(pieces[random.IntN(len(pieces))])
				}
				if r, _, _, err := d.frame([]byte(line.String()+"\n"), true); err == nil && r.flaw == "" && (irregular || !r.irregular) && r.fields == width {
					f.add(b, r, width)
				}
			}
			path := filepath.Join(t.TempDir(), "cells.csv")
			must(t, os.WriteFile(path, b.data, 0o600))
			mark := func(b byte) string { return pushdown.QuoteText(strings.Trim(string(rune(b)), "\x00")) }
			want, err := db.Query(fmt.Sprintf(`SELECT coalesce(COLUMNS(*), '') FROM read_csv(?, columns = {a: 'VARCHAR', b: 'VARCHAR'}, delim = '%s',
				quote = %s, escape = %s, auto_detect = false, header = false, new_line = '\n', parallel = false)`, d.separator, mark(d.quote), mark(d.escape)), path)
			must(t, err)
			must(t, d.cut(b, width, upTo(width), eachRow(func(columns []textvalue.Cells, row, _ int) error {
				var cells [width]string
				want.Next()
				must(t, want.Scan(&cells[0], &cells[1]))
				if got := [width]string{string(columns[0].At(row)), string(columns[1].At(row))}; got != cells {
					t.Fatalf("%+v: got %q, want %q", d, got, cells)
				}
				return nil
			})))
			must(t, want.Close())
		}
	}
}
