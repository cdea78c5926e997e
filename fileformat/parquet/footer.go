package parquet

import (
	"context"
	"flightgate/pushdown"
	"github.com/apache/arrow-go/v18/arrow"
	"io"
)

type Footer struct{}
type RowGroup struct{ Rows, Offset, Bytes int64 }
type Summary struct {
	Min, Max   pushdown.Value
	HasMinMax  bool
	NonNull    int64
	HasNonNull bool
}

func ReadFooter(r io.ReaderAt, size int64) (*Footer, error) {
	return nil, pushdown.Errorf(pushdown.Unimplemented, "Parquet is not readable yet")
}
func (f *Footer) Schema() *arrow.Schema { return nil }
func (f *Footer) Size() int64           { return 0 }
func (f *Footer) RowGroups() []RowGroup { return nil }
func (f *Footer) Bounds(group int, path pushdown.Path, as pushdown.Type) pushdown.Bounds {
	return pushdown.Bounds{}
}
func (f *Footer) Exact(group int, path pushdown.Path, as pushdown.Type) Summary { return Summary{} }
func (f *Footer) ColumnBytes(group int, path pushdown.Path) int64               { return 0 }
func NewReader(ctx context.Context, r io.ReaderAt, footer *Footer, request Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	return nil, pushdown.Errorf(pushdown.Unimplemented, "Parquet is not readable yet")
}
