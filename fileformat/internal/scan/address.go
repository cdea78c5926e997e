package scan

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A row's address is its file's position among the table's, and below that its own in the file.
const rowBits = 42

var addressField = pushdown.Type{Kind: pushdown.BigInt}.Field(pushdown.AddressName(0))

// FirstAddress is that of the first row of one of a table's files.
func FirstAddress(file int) int64 { return int64(file) << rowBits }

// FileOf returns the position of the file that an address lies in.
func FileOf(address int64) int { return int(address >> rowBits) }

// Addressed returns the table with each row's address as its last column. Addresses hold
// only within this version.
func (t Table) Addressed() (Table, error) {
	fields := t.Table.Schema().Fields()
	if pushdown.FindName(fields, addressField.Name) >= 0 {
		return t, pushdown.Errorf(pushdown.FailedPrecondition, "its column %q has a name that the gateway needs in order to change rows", addressField.Name)
	}
	t.addressed = arrow.NewSchema(append(fields, addressField), nil)
	return t, nil
}

// Schema implements [pushdown.Table].
func (t Table) Schema() *arrow.Schema {
	if t.addressed != nil {
		return t.addressed
	}
	return t.Table.Schema()
}

func (t Table) isAddress(column pushdown.Path) bool {
	return t.addressed != nil && column[0] == addressField.Name
}

func (f fileScan) firstAddress() int64 {
	at, _ := slices.BinarySearchFunc(f.table.Files, f.object.Path, func(file storage.Entry, path string) int { return strings.Compare(file.Path, path) })
	return FirstAddress(at)
}

// WholeFiles returns the files whose rows pass some filters, if those take or leave each
// file whole. It opens none.
func (t Table) WholeFiles(ctx context.Context, filters []pushdown.Expr, evaluate pushdown.Evaluator) (_ []tableformat.File, whole bool, _ error) {
	filtered, fits := t.Scan().(*Scan).WithFilters(filters)
	if predicate.Reads(t.isStored, filters...) || slices.ContainsFunc(fits, func(fit pushdown.Fit) bool { return fit != pushdown.Exact }) {
		return nil, false, nil
	}
	files, err := filtered.(*Scan).files(ctx, evaluate)
	return files, !slices.ContainsFunc(files, func(file tableformat.File) bool { return len(file.Residual) > 0 }), err
}

// OpenUnit reads every row of one unit of a file in a partition. The fields are some of the
// table's columns, in its own types or in finer ones.
func (t Table) OpenUnit(ctx context.Context, file storage.Object, partition []pushdown.Value, unit int, fields []arrow.Field, options pushdown.ReadOptions) pushdown.Reader {
	s := &Scan{table: t, schema: arrow.NewSchema(fields, nil), kept: &keptFiles{}}
	only := part{Ref: filestore.RefOf(file), Groups: []int{unit}}
	only.Changed = file.Changed
	return &splitReader{Scan: s, ctx: ctx, options: options, paths: s.outputs(), parts: []part{only}, values: partition}
}
