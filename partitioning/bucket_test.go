package partitioning

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"flightgate/pushdown"
)

func TestSparkHash(t *testing.T) {
	whole := func(kind pushdown.Kind, n int64) pushdown.Value {
		return pushdown.IntValue(pushdown.Type{Kind: kind}, n)
	}
	double := func(f float64) pushdown.Value { return pushdown.FloatValue(pushdown.Type{Kind: pushdown.Double}, f) }
	word := func(s string) pushdown.Value {
		return pushdown.BytesValue(pushdown.Type{Kind: pushdown.Varchar}, []byte(s))
	}
	for _, c := range []struct {
		key    []pushdown.Value
		hash   int32
		bucket int
	}{
		{[]pushdown.Value{whole(pushdown.Integer, 1)}, -559580957, 3},
		{[]pushdown.Value{whole(pushdown.TinyInt, 0)}, 933211791, 1},
		{[]pushdown.Value{whole(pushdown.BigInt, 1)}, -1712319331, 9},
		{[]pushdown.Value{double(1)}, -460888942, 8},
		{[]pushdown.Value{word("")}, 142593372, 2},
		{[]pushdown.Value{word("abc")}, 1322437556, 6},
		{[]pushdown.Value{word("天地")}, -1899966402, 8},
		{[]pushdown.Value{{Null: true}}, 42, 2},
		{[]pushdown.Value{word("Spark"), whole(pushdown.Integer, 123), {Null: true}, whole(pushdown.Integer, 2)}, -1321691492, 8},
	} {
		hash, _ := sparkHash(c.key)
		if bucket, ok := Bucket(c.key, 10); !ok || hash != c.hash || bucket != c.bucket {
			t.Errorf("%v: hash %d and bucket %d, want %d and %d", c.key, hash, bucket, c.hash, c.bucket)
		}
	}
	for _, pair := range [][2]pushdown.Value{
		{double(math.Copysign(0, -1)), whole(pushdown.BigInt, 0)},
		{double(-math.NaN()), whole(pushdown.BigInt, 0x7ff8<<48)},
		{pushdown.FloatValue(pushdown.Type{Kind: pushdown.Float}, math.NaN()), whole(pushdown.Integer, 0x7fc00000)},
	} {
		got, _ := sparkHash(pair[:1])
		if want, _ := sparkHash(pair[1:]); got != want {
			t.Errorf("%v does not hash as the bits %x", pair[0], pair[1].Int())
		}
	}
	if _, ok := Bucket([]pushdown.Value{whole(pushdown.UInteger, 1)}, 10); ok {
		t.Error("an unsigned integer was given a bucket")
	}
}

func TestTwosComplement(t *testing.T) {
	for n, want := range map[int64]string{0: "00", 127: "7f", 128: "0080", -1: "ff", -128: "80", -129: "ff7f"} {
		if got := fmt.Sprintf("%x", twosComplement(big.NewInt(n))); got != want {
			t.Errorf("%d is %s, want %s", n, got, want)
		}
	}
}

func TestBucketOfFile(t *testing.T) {
	for name, want := range map[string]int{
		"t/part-00000-ab_00003.c000.snappy.parquet": 3, "a_00001_00012": 12, "a_00004.b_c.parquet": 4, "a_123456.x": 123456,
		"t_00001/part-0.parquet": -1, "000003_0": -1, "a_00001x.parquet": -1, "a_00001_b.parquet": -1, "_": -1,
	} {
		if id, ok := BucketOfFile(name); ok != (want >= 0) || ok && id != want {
			t.Errorf("%s: got %d, %v; want %d", name, id, ok, want)
		}
	}
}
