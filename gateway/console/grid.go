package console

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/gateway/console/cells"
	"flightgate/pushdown"
)

const (
	// defaultRows and mostRows bound the rows of a grid.
	defaultRows = 1000
	mostRows    = 10_000

	maxGridBytes = 4 << 20
	// cellBytes is charged for each cell besides its text, since a browser has to lay it out.
	cellBytes = 32
)

// errFull stops a query that has more rows than its grid holds.
var errFull = pushdown.Errorf(pushdown.Canceled, "the console stopped reading, as it shows only the first rows")

type heading struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Numeric bool   `json:"numeric"`
}

// grid collects the start of a result. Every value is text, because JavaScript's
// numbers would round it; NULL is nil.
type grid struct {
	Columns []heading   `json:"columns"`
	Rows    [][]*string `json:"rows"`
	// Cut names the limit that rows were left out for. It is empty for a whole result.
	Cut      string   `json:"cut,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	maxRows int
	room    int
}

// newGrid returns a sink for at most maxRows rows.
func newGrid(maxRows int) *grid {
	return &grid{Columns: []heading{}, Rows: [][]*string{}, maxRows: maxRows, room: maxGridBytes}
}

// Start takes the result's schema.
func (g *grid) Start(schema *arrow.Schema) error {
	g.Columns = make([]heading, schema.NumFields())
	for i, field := range schema.Fields() {
		g.Columns[i] = heading{field.Name, pushdown.TypeName(field), cells.IsNumber(field.Type.ID())}
	}
	return nil
}

// Write adds whole rows, and returns errFull at the first that does not fit.
func (g *grid) Write(batch arrow.RecordBatch) error {
	columns := cells.Of(batch)
	for row := range int(batch.NumRows()) {
		if len(g.Rows) == g.maxRows {
			g.Cut = fmt.Sprintf("%d rows", g.maxRows)
			return errFull
		}
		if !g.add(batch, columns, row) {
			g.Cut = fmt.Sprintf("%d MiB", maxGridBytes>>20)
			return errFull
		}
	}
	return nil
}

func (g *grid) add(batch arrow.RecordBatch, columns []*cells.Column, row int) (fits bool) {
	texts := make([]*string, len(columns))
	for i, column := range columns {
		g.room -= cellBytes
		if column.IsNull(row) {
			continue
		}
		if leastText(batch.Column(i), row) > g.room {
			return false
		}
		text := string(column.AppendText(nil, row))
		texts[i] = &text
		g.room -= len(text)
	}
	if g.room < 0 {
		return false
	}
	g.Rows = append(g.Rows, texts)
	return true
}

// leastText is a lower bound on a value's text, which spares printing a huge one.
func leastText(values arrow.Array, row int) int {
	if values.IsNull(row) {
		return 0
	}
	size := 0
	switch a := values.(type) {
	case interface{ ValueLen(int) int }:
		size = a.ValueLen(row)
	case array.ExtensionArray:
		size = leastText(a.Storage(), row)
	case array.ListLike:
		start, end := a.ValueOffsets(row)
		for i := start; i < end && size <= maxGridBytes; i++ {
			size += 1 + leastText(a.ListValues(), int(i))
		}
	case *array.Struct:
		for i := range a.NumField() {
			size += leastText(a.Field(i), row)
		}
	}
	return size
}
