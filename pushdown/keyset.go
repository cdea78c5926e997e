package pushdown

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// KeySifter is a scan that can drop the rows whose key a join will not find, on a
// column for which it wants no list of keys. It lists its splits beforehand.
type KeySifter interface {
	// DistinctKeys guesses how many values a column has. Zero declines to sift by it.
	DistinctKeys(key Expr) int64
	// WithKeys may keep any row, as the join checks each again. A scan that takes this is an
	// [Estimator] that is cheap to ask again.
	WithKeys(keys *KeySet) Scan
}

// KeySet is a run-time filter: the keys of a join's small side, and perhaps other values.
// It knows each by a code: a number's low 64 bits, [FloatCode] or [BytesCode].
// The fields are exported so that it can cross to a worker.
type KeySet struct {
	// Column is the one that it tests.
	Column Expr
	// Dropped is the metric that counts the rows that it drops.
	Dropped Metric
	// Kept is the share of its own table that the small side kept, if it was filtered.
	Kept float64

	Min, Max Value
	// Count is at least the number of distinct keys.
	Count int
	// Zones has a bit for each 2^Shift codes from Min's on, if the codes sort as the keys do.
	Zones []byte
	Shift int
	// Bloom is a blocked Bloom filter, unless each code has a zone of its own.
	Bloom []byte
}

const (
	// Zones take no more bits than these for each key, within these bounds.
	zonesPerKey, fewestZones, mostZones = 256, 1 << 18, 1 << 24
	bloomBitsPerKey                     = 16 // which lets about 1% of other codes through
)

// FloatCode makes both zeros equal, and every NaN.
func FloatCode(f float64) int64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxInt64
	}
	return int64(math.Float64bits(f))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// BytesCode is the same in every process.
func BytesCode(data []byte) int64 { return int64(crc32.Checksum(data, castagnoli)) }

func codeOf(v Value) int64 {
	switch kind := v.Type.Kind; {
	case kind.IsBytes():
		return BytesCode(v.Data)
	case kind.IsFloat():
		return FloatCode(v.Float())
	}
	return v.Int()
}

// NewKeySet holds the values of arrays that carry the column's type or, for an integer, any
// integer. It is nil if none of them can equal a value of the column.
func NewKeySet(column Expr, keys []arrow.Array) *KeySet {
	set := &KeySet{Column: column}
	var codes []int64
	for _, values := range keys {
		codes = set.appendCodes(codes, values)
	}
	if set.Count = len(codes); set.Count == 0 {
		return nil
	}
	fits := func(v Value) bool { return v.High == v.Int()>>63 }
	if kind := column.Type.Kind; !kind.IsBytes() && !kind.IsFloat() && fits(set.Min) && fits(set.Max) {
		set.fillZones(codes)
	}
	if set.Zones == nil || set.Shift > 0 {
		set.Bloom = make([]byte, 8<<bits.Len(uint(len(codes)*bloomBitsPerKey/64)))
		for _, code := range codes {
			word, mask := set.bloomPlace(code)
			binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
		}
	}
	return set
}

func (k *KeySet) appendCodes(codes []int64, values arrow.Array) []int64 {
	as := k.Column.Type
	switch values := values.(type) {
	case *array.Int64:
		if as.Kind == BigInt {
			return appendIntegers(k, codes, values, values.Values())
		}
	case *array.Int32:
		if as.Kind == BigInt || as.Kind == Integer {
			return appendIntegers(k, codes, values, values.Values())
		}
	}
	for row := range values.Len() {
		if key := ValueAt(as, values, row); !key.Null && (!as.Kind.IsInteger() || as.Holds(key.Wide())) {
			k.enclose(key, len(codes) == 0)
			codes = append(codes, codeOf(key))
		}
	}
	return codes
}

// appendIntegers spares the usual keys a [Value] each.
func appendIntegers[T int32 | int64](k *KeySet, codes []int64, nulls arrow.Array, values []T) []int64 {
	least, most, before, hasNulls := int64(math.MaxInt64), int64(math.MinInt64), len(codes), nulls.NullN() > 0
	for row, value := range values {
		if !hasNulls || nulls.IsValid(row) {
			least, most, codes = min(least, int64(value)), max(most, int64(value)), append(codes, int64(value))
		}
	}
	if len(codes) > before {
		k.enclose(IntValue(k.Column.Type, least), before == 0)
		k.enclose(IntValue(k.Column.Type, most), false)
	}
	return codes
}

func (k *KeySet) enclose(key Value, isFirst bool) {
	if isFirst || key.Compare(k.Min) < 0 {
		k.Min = key
	}
	if isFirst || key.Compare(k.Max) > 0 {
		k.Max = key
	}
}

func (k *KeySet) fillZones(codes []int64) {
	for most := uint64(min(max(fewestZones, zonesPerKey*len(codes)), mostZones)); k.zoneOf(k.Max.Int()) >= most; {
		k.Shift++
	}
	last := k.zoneOf(k.Max.Int())
	k.Zones = make([]byte, (last+1)/8+1) // with a clear bit after the last
	for _, code := range codes {
		zone := k.zoneOf(code)
		k.Zones[zone/8] |= 1 << (zone % 8)
	}
	if k.Shift == 0 {
		k.Count = k.zonesBetween(0, last, math.MaxInt)
	}
}

func (k *KeySet) zoneOf(code int64) uint64 { return (uint64(code) - k.Min.Low) >> k.Shift }

// zonesBetween counts those that hold a key, until it has found enough.
func (k *KeySet) zonesBetween(first, last uint64, enough int) (count int) {
	for zone := first; zone <= last && count < enough; {
		if zone%8 == 0 && zone+63 <= last {
			count, zone = count+bits.OnesCount64(binary.LittleEndian.Uint64(k.Zones[zone/8:])), zone+64
		} else {
			count, zone = count+int(k.Zones[zone/8]>>(zone%8)&1), zone+1
		}
	}
	return count
}

func (k *KeySet) bloomPlace(code int64) (word []byte, mask uint64) {
	high, low := bits.Mul64(uint64(code), 0x9e3779b97f4a7c15)
	hash := (high ^ low) * 0xbf58476d1ce4e5b9
	return k.Bloom[hash>>8&uint64(len(k.Bloom)-8):], 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63)
}

// Mark sets found to 1 for the codes that may be in the set, and to 0 for the rest.
func (k *KeySet) Mark(found []byte, codes []int64) {
	found = found[:len(codes)]
	if k.Bloom == nil {
		zones, least, beyond := k.Zones, k.Min.Low, k.Max.Low-k.Min.Low+1
		for i, code := range codes {
			zone := min(uint64(code)-least, beyond)
			found[i] = zones[zone/8] >> (zone % 8) & 1
		}
		return
	}
	for i, code := range codes {
		word, mask := k.bloomPlace(code)
		missing := mask &^ binary.LittleEndian.Uint64(word)
		found[i] = byte((missing|-missing)>>63) ^ 1
	}
}

// Range is the filter that keeps the values from the least key to the greatest.
func (k *KeySet) Range() Expr {
	return Predicate(And, Predicate(GreaterEqual, k.Column, LiteralExpr(k.Min)), Predicate(LessEqual, k.Column, LiteralExpr(k.Max)))
}

// zonesWithin returns the first and last that bounds reach. They must overlap the keys' range.
func (k *KeySet) zonesWithin(b Bounds) (first, last uint64) {
	least, most := k.Min, k.Max
	if b.Min != nil && b.Min.Compare(least) > 0 {
		least = *b.Min
	}
	if b.Max != nil && b.Max.Compare(most) < 0 {
		most = *b.Max
	}
	return k.zoneOf(least.Int()), k.zoneOf(most.Int())
}

// MayMatch reports false only if no row within the bounds has one of the keys.
func (k *KeySet) MayMatch(b Bounds) bool {
	if overlaps := k.Range().MayMatch(func(Path) Bounds { return b }); !overlaps || k.Zones == nil {
		return overlaps
	}
	first, last := k.zonesWithin(b)
	return k.zonesBetween(first, last, 1) > 0
}

// Share guesses how many of the rows within bounds have one of the keys, in a column
// with at most so many distinct values.
func (k *KeySet) Share(b Bounds, distinct float64) float64 {
	if !k.MayMatch(b) {
		return 0
	}
	keys := float64(k.Count)
	if k.Bloom == nil && b.Min != nil && b.Max != nil {
		first, last := k.zonesWithin(b)
		keys, distinct = float64(k.zonesBetween(first, last, math.MaxInt)), min(distinct, b.Max.Wide().ToFloat64(0)-b.Min.Wide().ToFloat64(0)+1)
	}
	// The first is too low where the column's values are sparse, and the second
	// where the small side's table has keys that the column never takes.
	return min(1, max(keys/max(1, distinct), k.Kept))
}
