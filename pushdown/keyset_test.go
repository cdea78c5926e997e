package pushdown_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

func setOf(as pushdown.Type, keys ...pushdown.Value) *pushdown.KeySet {
	builder := array.NewBuilder(memory.DefaultAllocator, keys[0].Type.Field("").Type)
	for _, key := range keys {
		key.AppendTo(builder)
	}
	return pushdown.NewKeySet(pushdown.ColumnExpr(as, "k"), []arrow.Array{builder.NewArray()})
}

func TestAKeySetKeepsEveryKeyAndFewOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bigint, huge := pushdown.Type{Kind: pushdown.BigInt}, pushdown.Type{Kind: pushdown.HugeInt}
	for name, draw := range map[string]func() pushdown.Value{
		"dense":  func() pushdown.Value { return pushdown.IntValue(bigint, random.Int64N(5000)-2500) },
		"sparse": func() pushdown.Value { return pushdown.IntValue(bigint, random.Int64N(1<<30)<<10) },
		"any":    func() pushdown.Value { return pushdown.IntValue(bigint, int64(random.Uint64())) },
		"wide": func() pushdown.Value {
			return pushdown.WideValue(huge, decimal128.New(random.Int64N(3)-1, random.Uint64()))
		},
		"float": func() pushdown.Value {
			return pushdown.FloatValue(pushdown.Type{Kind: pushdown.Double}, random.NormFloat64())
		},
		"text": func() pushdown.Value { return pushdown.TextValue(fmt.Sprint(random.Int())) },
	} {
		keys := []pushdown.Value{pushdown.NullValue(draw().Type)}
		for range 200 {
			keys = append(keys, draw())
		}
		set := setOf(keys[0].Type, keys...)
		has := func(v pushdown.Value) int {
			code, found := v.Int(), []byte{9}
			if kind := v.Type.Kind; kind.IsBytes() {
				code = pushdown.BytesCode(v.Data)
			} else if kind.IsFloat() {
				code = pushdown.FloatCode(v.Float())
			}
			set.Mark(found, []int64{code})
			return int(found[0])
		}
		others := 0
		for _, key := range keys[1:] {
			low, high := draw(), draw()
			if others += has(low); low.Compare(key) > 0 {
				low = key
			}
			if high.Compare(key) < 0 {
				high = key
			}
			if has(key) != 1 || !set.MayMatch(pushdown.BoundsOf(key)) || !set.MayMatch(pushdown.Bounds{Min: &low, Max: &high}) || !set.MayMatch(pushdown.Bounds{}) {
				t.Errorf("%s: %s is lost", name, key)
			}
		}
		if others > 20 || set.MayMatch(pushdown.Bounds{AllNull: true}) {
			t.Errorf("%s: %d of 200 other values pass, or NULL does", name, others)
		}
	}
}

func TestAKeySetRulesOutTheGapsBetweenItsKeys(t *testing.T) {
	integer := func(n int64) pushdown.Value { return pushdown.IntValue(pushdown.Type{Kind: pushdown.BigInt}, n) }
	for _, last := range []int64{1000, math.MaxInt64} {
		set := setOf(integer(0).Type, integer(-last), integer(last))
		if set.MayMatch(pushdown.Bounds{Min: new(integer(-last / 2)), Max: new(integer(last / 2))}) {
			t.Errorf("the gap between ±%d may match", last)
		}
	}
	if set := setOf(pushdown.Type{Kind: pushdown.TinyInt}, integer(300), pushdown.NullValue(integer(0).Type)); set != nil {
		t.Errorf("a TINYINT may be %s", set.Min)
	}
}
