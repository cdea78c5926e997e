package partitioning

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"path"
	"strconv"
	"strings"

	"flightgate/pushdown"
)

const (
	bucketSeed = 42
	// bucketDigits is how wide Spark writes a bucket's id. Hive's names, such as
	// 000003_0, end in fewer digits and follow another hash.
	bucketDigits = 5
	// Spark hashes a decimal of up to longDigits as a 64-bit integer.
	longDigits = 18
)

// BucketOfFile returns the bucket id in the name of a file that Spark wrote.
func BucketOfFile(file string) (id int, ok bool) {
	name := path.Base(file)
	for at := strings.LastIndexByte(name, '_'); at >= 0; at = strings.LastIndexByte(name[:at], '_') {
		digits, _, _ := strings.Cut(name[at+1:], ".")
		if id, err := strconv.ParseUint(digits, 10, 63); err == nil {
			return int(id), len(digits) >= bucketDigits
		}
	}
	return 0, false
}

// Bucket returns which of so many buckets Spark puts a key in. Each value must
// have the type it was written with. It fails for a type that Spark lacks.
func Bucket(key []pushdown.Value, buckets int) (id int, ok bool) {
	hash, ok := sparkHash(key)
	return (int(hash)%buckets + buckets) % buckets, ok
}

func sparkHash(key []pushdown.Value) (int32, bool) {
	hash := uint32(bucketSeed)
	for _, value := range key {
		if value.Null {
			continue
		}
		data, ok := hashedBytes(value)
		if !ok {
			return 0, false
		}
		hash = murmur3(data, hash)
	}
	return int32(hash), true
}

func hashedBytes(v pushdown.Value) ([]byte, bool) {
	order := binary.LittleEndian
	switch v.Type.Kind {
	case pushdown.Boolean, pushdown.TinyInt, pushdown.SmallInt, pushdown.Integer, pushdown.Date:
		return order.AppendUint32(nil, uint32(v.Int())), true
	case pushdown.BigInt, pushdown.Timestamp, pushdown.TimestampTZ:
		return order.AppendUint64(nil, uint64(v.Int())), true
	case pushdown.Float:
		return order.AppendUint32(nil, math.Float32bits(float32(canonical(v.Float())))), true
	case pushdown.Double:
		return order.AppendUint64(nil, math.Float64bits(canonical(v.Float()))), true
	case pushdown.Decimal:
		if v.Type.Precision <= longDigits {
			return order.AppendUint64(nil, uint64(v.Int())), true
		}
		return twosComplement(v.Wide().BigInt()), true
	case pushdown.Varchar, pushdown.Blob:
		return v.Data, true
	}
	return nil, false
}

// canonical gives both zeros, and every NaN, the bits that Java does.
func canonical(f float64) float64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.Float64frombits(0x7ff8 << 48)
	}
	return f
}

// twosComplement returns the fewest big-endian bytes that hold n and its sign.
func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	data := twosComplement(new(big.Int).Not(n))
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}

// murmur3 is Spark's variant, which no stock library computes: each byte of
// the tail is sign-extended and mixed as a whole block.
func murmur3(data []byte, hash uint32) uint32 {
	mix := func(block uint32) {
		block = bits.RotateLeft32(block*0xcc9e2d51, 15) * 0x1b873593
		hash = bits.RotateLeft32(hash^block, 13)*5 + 0xe6546b64
	}
	whole := len(data) &^ 3
	for at := 0; at < whole; at += 4 {
		mix(binary.LittleEndian.Uint32(data[at:]))
	}
	for _, tail := range data[whole:] {
		mix(uint32(int8(tail)))
	}
	hash ^= uint32(len(data))
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}
