package text

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestCuttingGivesDuckDBsCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", " ", ",", ",", `"`, `"`, `","`, `\`, "é", "\t", "'", "0123456789", "\n", "-", "\x01"}
	for _, d := range []*dialect{
		{separator: []byte(","), quote: '"', escape: '"'},
		{separator: []byte(","), quote: '"', escape: '\\'},
		{separator: []byte(",")},
	} {
		for width := 1; width <= 3; width++ {
			f := &csvFile{dialect: d, records: &records{stream: &stream{}}}
			b := f.newBlock(nil)
			for len(b.lines) < 2*cutCells/width {
				var line strings.Builder
				for range random.IntN(7) {
					line.WriteString(pieces[random.IntN(len(pieces))])
				}
				if r, _, _, err := d.frame([]byte(line.String()+"\n"), true); err == nil && r.flaw == "" && !r.irregular && r.fields == width {
					f.add(b, r, width)
				}
			}
			read := func() (rows [][]string) {
				if err := f.parse(t.Context(), b, width, upTo(width), eachRow(func(columns []texts, row, _ int) error {
					rows = append(rows, nil)
					for i := range columns {
						rows[len(rows)-1] = append(rows[len(rows)-1], string(columns[i].At(row)))
					}
					return nil
				})); err != nil {
					t.Fatal(err)
				}
				return rows
			}
			got := read()
			b.irregular = true
			for i, want := range read() {
				if !reflect.DeepEqual(got[i], want) {
					t.Fatalf("%+v: got %q, want %q", d, got[i], want)
				}
			}
		}
	}
}
