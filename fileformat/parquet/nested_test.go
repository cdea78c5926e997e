package parquet

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"flightgate/pushdown"
)

// appendRandom adds a value that is NULL once in so many, as is each part of it.
func appendRandom(builder array.Builder, random *rand.Rand, nulls, items int) {
	if random.IntN(nulls) == 0 {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case *array.ListBuilder:
		builder.Append(true)
		for range random.IntN(items) {
			appendRandom(builder.ValueBuilder(), random, nulls, 3)
		}
	case *array.StructBuilder:
		builder.Append(true)
		for i := range builder.NumField() {
			appendRandom(builder.FieldBuilder(i), random, nulls, items)
		}
	case *array.StringBuilder:
		builder.Append(strconv.Itoa(random.IntN(500)))
	case *array.Int64Builder:
		builder.Append(random.Int64N(1000))
	}
}

func TestNestedColumnsFollowAFilter(t *testing.T) {
	pair := arrow.StructOf(varchar.Field("s"), bigint.Field("n"))
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "pair", Type: pair, Nullable: true},
		{Name: "words", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
		{Name: "grid", Type: arrow.ListOf(arrow.ListOf(pair)), Nullable: true},
	}, nil)
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		size := rapid.SampledFrom([][2]int{{3, 20_000}, {300, 3}, {300, 1}, {5000, 6}}).Draw(t, "rows and items")
		nulls := rapid.SampledFrom([]int{2, 10, 1 << 30}).Draw(t, "nulls")
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		for range size[0] {
			for _, column := range builder.Fields() {
				appendRandom(column, random, nulls, size[1])
			}
		}
		batch := builder.NewRecordBatch()
		file := open(t, writeBatch(t, batch, randomLayout(t)...))
		for _, below := range []int64{3, 500, 1000} {
			var want []string
			for row, numbers := 0, batch.Column(0).(*array.Struct).Field(1).(*array.Int64); row < size[0]; row++ {
				if below == 1000 || numbers.IsValid(row) && numbers.Value(row) < below {
					want = append(want, renderEach(3, func(i int) string { return render(batch.Column(i), row) }))
				}
			}
			var filters []pushdown.Expr
			if below < 1000 {
				filters = append(filters, compare("pair.n", pushdown.Less, pushdown.IntValue(bigint, below)))
			}
			expectRows(t, file.where(t, filters...), want...)
		}
	})
}
