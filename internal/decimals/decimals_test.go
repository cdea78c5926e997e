package decimals

import (
	"math/big"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"pgregory.net/rapid"
)

func TestOnlyNumbersParse(t *testing.T) {
	for _, text := range []string{"", "-", ".", "-.e1", "1e", "1e+", "1e1.0", "1e00001", " 1", "1 ", "1,0", "--1", "1/2", "0x10", "1_0", "NaN", "1.2.3"} {
		if n, ok := Parse(text, MaxPrecision, 2); ok {
			t.Errorf("%q gave %v", text, n.BigInt())
		}
	}
}

func TestAgreesWithRationals(t *testing.T) {
	numbers := rapid.StringMatching(`[+-]?(0{0,3}[0-9]{1,40}0{0,9}\.?|[0-9]{0,20}\.0{0,9}[0-9]{1,20}0{0,9})([eE][+-]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			text, precision := numbers.Draw(t, "text"), rapid.Int32Range(1, MaxPrecision).Draw(t, "precision")
			scale := rapid.Int32Range(0, precision).Draw(t, "scale")
			want, _ := new(big.Rat).SetString(text)
			want.Mul(want, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(int(scale)).BigInt()))
			fits := want.IsInt() && want.Num().CmpAbs(decimal128.GetScaleMultiplier(int(precision)).BigInt()) < 0
			if got, ok := Parse([]byte(text), precision, scale); ok != fits || ok && got.BigInt().Cmp(want.Num()) != 0 {
				t.Fatalf("%s as DECIMAL(%d,%d) gave %v, %v", text, precision, scale, got.BigInt(), ok)
			}
		}
	})
}
