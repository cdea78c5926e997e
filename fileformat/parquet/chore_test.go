package parquet

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

type localFile struct{ *os.File }

func (f localFile) Descriptor() *os.File { return f.File }
func (localFile) Count(int)              {}

func TestAReaderGoesOnWhereItsChoreStopped(t *testing.T) {
	var values []pushdown.Value
	for i := range int64(choreRows) {
		values = append(values, pushdown.IntValue(pushdown.Type{Kind: pushdown.BigInt}, i))
	}
	data, path := write(t, [][]pushdown.Value{values}, arrowparquet.WithMaxRowGroupLength(pushdown.BatchRows)), filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	stored, err := os.Open(path)
	check(t, err)
	defer func() { check(t, stored.Close()) }()
	read, err := driver{}.ReadFooter(stored, int64(len(data)))
	check(t, err)
	request := everything(read.(*footer).Footer)
	request.Footer = read
	for _, given := range []int64{0, 1, pushdown.BatchRows, 2*pushdown.BatchRows + 5, choreRows - 1, choreRows} {
		file, err := os.Open(path)
		check(t, err)
		rows, err := newReader(t.Context(), file, read.(*footer).Footer, request, pushdown.ReadOptions{})
		check(t, err)
		reader := layout{}.mayDelegate(&fileReader{rows, format.File{}, localFile{file}}, request, pushdown.ReadOptions{})
		reader.(pushdown.Delegator).Delegate(func(pushdown.Chore) (pushdown.Report, error) { return pushdown.Report{Passed: given}, nil })
		next := given
		check(t, pushdown.EachBatch(reader, func(batch arrow.RecordBatch) error {
			if first := batch.Column(0).(*array.Int64).Value(0); first != next {
				t.Errorf("after a chore of %d rows, row %d is %d", given, next, first)
			}
			next += batch.NumRows()
			return nil
		}))
		if next != choreRows {
			t.Errorf("after a chore of %d rows, the last is %d", given, next)
		}
	}
}
