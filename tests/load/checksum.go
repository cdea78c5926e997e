package load

import (
	"fmt"
	"hash/maphash"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// checksum stands for a result's rows, in any order.
type checksum struct {
	rows int
	sum  uint64
}

var textSeed = maphash.MakeSeed()

const nullHash = 0x6e756c6c

// mix folds a cell into its row's hash, so that the order of columns counts.
func mix(row, cell uint64) uint64 {
	row = (row ^ cell + 1) * 0x9e3779b97f4a7c15
	return row ^ row>>29
}

// addRow takes values as DuckDB's driver gives them.
func (c *checksum) addRow(values ...any) {
	var row uint64
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			row = mix(row, nullHash)
		case int64:
			row = mix(row, uint64(v))
		case float64:
			row = mix(row, math.Float64bits(v))
		case string:
			row = mix(row, maphash.String(textSeed, v))
		case time.Time:
			row = mix(row, uint64(arrow.Date32FromTime(v)))
		default:
			panic(fmt.Sprintf("no checksum for a %T", value))
		}
	}
	c.rows, c.sum = c.rows+1, c.sum+row
}

func (c *checksum) addBatch(batch arrow.RecordBatch) error {
	rows := make([]uint64, batch.NumRows())
	for _, column := range batch.Columns() {
		var cell func(int) uint64
		switch values := column.(type) {
		case *array.Int64:
			cell = func(i int) uint64 { return uint64(values.Value(i)) }
		case *array.Float64:
			cell = func(i int) uint64 { return math.Float64bits(values.Value(i)) }
		case *array.String:
			cell = func(i int) uint64 { return maphash.String(textSeed, values.Value(i)) }
		case *array.Date32:
			cell = func(i int) uint64 { return uint64(values.Value(i)) }
		default:
			return fmt.Errorf("no query here has a column of %s", column.DataType())
		}
		for i := range rows {
			if column.IsNull(i) {
				rows[i] = mix(rows[i], nullHash)
			} else {
				rows[i] = mix(rows[i], cell(i))
			}
		}
	}
	for _, row := range rows {
		c.rows, c.sum = c.rows+1, c.sum+row
	}
	return nil
}

// numbered is the checksum of the rows (group, 1) to (group, groupRows), for
// each group from first up to end. Added files and writes hold such rows.
func numbered(first, end int64) (c checksum) {
	for group := first; group < end; group++ {
		for n := range int64(groupRows) {
			c.addRow(group, n+1)
		}
	}
	return c
}

func (c checksum) mustBe(want checksum) error {
	if c != want {
		return fmt.Errorf("wrong result: %d rows with checksum %x, not %d with %x", c.rows, c.sum, want.rows, want.sum)
	}
	return nil
}
