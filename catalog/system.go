package catalog

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

const (
	systemCatalog = "system"
	systemSchema  = "main"
)

// SystemTable is a table about the gateway itself, such as system.queries.
type SystemTable struct {
	Name   string
	Schema *arrow.Schema
	// Rows is called at each read, and gives only what who may see.
	Rows func(ctx context.Context, who auth.Principal) [][]pushdown.Value
}

// WithSystem returns the catalog with one more system table.
func (c *Catalog) WithSystem(table SystemTable) *Catalog {
	with := *c
	with.system = append(slices.Clip(c.system), table)
	return &with
}

// systemEntry finds system.name or system.main.name.
func (c *Catalog) systemEntry(who auth.Principal, parts []string) (Entry, bool) {
	if len(parts) < 2 || !pushdown.SameName(parts[0], systemCatalog) || len(parts) == 3 && !pushdown.SameName(parts[1], systemSchema) {
		return Entry{}, false
	}
	for _, table := range c.system {
		if pushdown.SameName(table.Name, parts[len(parts)-1]) {
			view := systemView{table, who}
			return Entry{Catalog: systemCatalog, Name: view.Name(), Table: view}, true
		}
	}
	return Entry{}, false
}

// systemView is a system table for one reader, and its own scan.
type systemView struct {
	table SystemTable
	who   auth.Principal
}

func (v systemView) Name() pushdown.TableName {
	return pushdown.TableName{Schema: systemSchema, Table: v.table.Name}
}

func (v systemView) Schema() *arrow.Schema { return v.table.Schema }
func (v systemView) Scan() pushdown.Scan   { return v }

func (systemView) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return pushdown.OneSplit
}

func (v systemView) Open(ctx context.Context, _ pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	builder := array.NewRecordBuilder(options.Allocator, v.table.Schema)
	defer builder.Release()
	for _, row := range v.table.Rows(ctx, v.who) {
		for i, value := range row {
			value.AppendTo(builder.Field(i))
		}
	}
	return pushdown.ReaderOf(builder.NewRecordBatch()), nil
}
