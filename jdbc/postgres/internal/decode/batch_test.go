package decode

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/pushdown"
)

func newBuilder(t *testing.T, field arrow.Field, oid uint32) *Builder {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	b, err := NewBuilder(arrow.NewSchema([]arrow.Field{field}, nil), []uint32{oid}, nil, allocator)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		b.Release()
		allocator.AssertSize(t, 0)
	})
	return b
}

func encode(t *testing.T, oid uint32, value any) []byte {
	encoded, err := pgtype.NewMap().Encode(oid, pgtype.BinaryFormatCode, value, []byte{})
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestDecimalsOfEveryLengthAndScale(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for precision := range int32(38) {
		scale := random.Int32N(precision + 2)
		b := newBuilder(t, pushdown.Type{Kind: pushdown.Decimal, Precision: precision + 1, Scale: scale}.Field("x"), pgtype.NumericOID)
		for digits := "-"; len(digits) <= int(precision)+1; {
			digits += fmt.Sprint(1 + random.IntN(9))
			want, _ := new(big.Int).SetString(digits, 10)
			if err := b.Append([][]byte{encode(t, pgtype.NumericOID, pgtype.Numeric{Int: want, Exp: -scale, Valid: true})}); err != nil {
				t.Fatalf("%s at scale %d: %v", digits, scale, err)
			}
			batch := b.Batch()
			if got := batch.Column(0).(*array.Decimal128).Value(0).BigInt(); got.Cmp(want) != 0 {
				t.Errorf("%s at scale %d became %s", digits, scale, got)
			}
			batch.Release()
		}
	}
}

func TestDecimalsAreNeverRoundedOrWrapped(t *testing.T) {
	for _, exponent := range []int32{-3, -9, 3, 60} {
		b := newBuilder(t, pushdown.Type{Kind: pushdown.Decimal, Precision: 5, Scale: 2}.Field("x"), pgtype.NumericOID)
		err := b.Append([][]byte{encode(t, pgtype.NumericOID, pgtype.Numeric{Int: big.NewInt(1), Exp: exponent, Valid: true})})
		if pushdown.CodeOf(err) != pushdown.OutOfRange {
			t.Errorf("1e%d: %v", exponent, err)
		}
	}
}

func TestShortArraysAreErrors(t *testing.T) {
	field := arrow.Field{Name: "x", Type: arrow.ListOf(arrow.BinaryTypes.String)}
	whole := encode(t, pgtype.TextArrayOID, []string{"a", "bc"})
	for size := range len(whole) + 1 {
		if err := newBuilder(t, field, pgtype.TextArrayOID).Append([][]byte{whole[:size]}); (err == nil) != (size == len(whole)) {
			t.Errorf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
}
