package encode

import (
	"slices"

	pq "github.com/parquet-go/parquet-go/format"
	"github.com/parquet-go/parquet-go/hashprobe"

	"flightgate/fileformat/parquet/internal/vector"
)

const (
	maxDictionaryBytes = 1 << 20
	// minDictionaryValues is the fewest that repay a page of their own.
	minDictionaryValues = 64
	// sampleValues are looked at between checks that a dictionary still pays.
	sampleValues = 4096
	maxTableLoad = 0.75
)

// dictionary lists a chunk's distinct values. It is reused from chunk to chunk.
type dictionary struct {
	values  []byte  // as gathered
	size    int     // how many they are
	indexes []int32 // one for each of the chunk's values

	narrow *hashprobe.Uint32Table
	wide   *hashprobe.Uint64Table
	texts  map[string]int32
}

// build reports whether a dictionary pays for count values.
func (d *dictionary) build(l *leaf, values []byte, count int) bool {
	if count < minDictionaryValues {
		return false
	}
	if d.texts == nil {
		d.narrow, d.wide = hashprobe.NewUint32Table(sampleValues, maxTableLoad), hashprobe.NewUint64Table(sampleValues, maxTableLoad)
		d.texts = map[string]int32{}
	}
	d.values, d.size, d.indexes = d.values[:0], 0, slices.Grow(d.indexes[:0], count)[:count]
	switch {
	case l.physical == pq.ByteArray:
		defer clear(d.texts)
		return d.indexTexts(l, values)
	case l.width == 4:
		defer d.narrow.Reset()
		return indexNumbers(d, d.narrow.Probe, vector.View[uint32](values))
	case l.width == 8:
		defer d.wide.Reset()
		return indexNumbers(d, d.wide.Probe, vector.View[uint64](values))
	}
	return false
}

// pays gives up early on values that hardly repeat.
func (d *dictionary) pays(seen, repeats int) bool {
	return d.size <= len(d.indexes)/repeats && d.size <= seen-seen/32 && len(d.values) <= maxDictionaryBytes
}

// indexNumbers compares bits, so it keeps each NaN and the sign of zero.
func indexNumbers[T uint32 | uint64](d *dictionary, probe func([]T, []int32) int, values []T) bool {
	const repeats = 8
	for start := 0; start < len(values); start += sampleValues {
		end := min(start+sampleValues, len(values))
		if added := probe(values[start:end], d.indexes[start:end]); added > 0 {
			d.values, _ = extend[T](d.values, added)
			d.size += added
			distinct := vector.View[T](d.values)
			for i, index := range d.indexes[start:end] {
				distinct[index] = values[start+i]
			}
		}
		if !d.pays(end, repeats) {
			return false
		}
	}
	return true
}

func (d *dictionary) indexTexts(l *leaf, values []byte) bool {
	const repeats = 2
	// Most columns have so few values that this spares them the map.
	var recent [256]struct {
		value []byte
		index int32
	}
	for i := range d.indexes {
		var value []byte
		value, values = nextValue(values)
		slot := &recent[quickHash(value)]
		if slot.value == nil || string(slot.value) != string(value) {
			slot.value, slot.index = value, d.indexOf(l, value)
		}
		d.indexes[i] = slot.index
		if (i%sampleValues == sampleValues-1 || len(d.values) > maxDictionaryBytes) && !d.pays(i+1, repeats) {
			return false
		}
	}
	return d.pays(len(d.indexes), repeats)
}

func quickHash(value []byte) byte {
	if len(value) == 0 {
		return 0
	}
	return value[0]*31 + value[len(value)-1]*7 + byte(len(value))
}

func (d *dictionary) indexOf(l *leaf, value []byte) int32 {
	index, known := d.texts[string(value)]
	if !known {
		index, d.size = int32(d.size), d.size+1
		d.texts[string(value)], d.values = index, l.appendValue(d.values, value)
	}
	return index
}

// used appends the texts that some indexes refer to, each once.
func (d *dictionary) used(l *leaf, dst []byte, indexes []int32) []byte {
	seen := make([]bool, d.size)
	for _, index := range indexes {
		seen[index] = true
	}
	rest := d.values
	for _, isUsed := range seen {
		var value []byte
		if value, rest = nextValue(rest); isUsed {
			dst = l.appendValue(dst, value)
		}
	}
	return dst
}
