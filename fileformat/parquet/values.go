package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// values yields the non-NULL values of one page, from one of three forms.
type values struct {
	*conversion
	form valueForm

	indexes    hybrid
	dictionary *dictionary

	strings []byte

	stored  vector // the page itself, or decoded
	at      int
	decoded vector
}

// legacyDictionary is PLAIN_DICTIONARY, which is deprecated but still written.
const legacyDictionary format.Encoding = 2

type valueForm int

const (
	storedValues valueForm = iota
	dictionaryIndexes
	prefixedStrings // each after its length
)

// start begins a page of at most n values.
func (v *values) start(encoding format.Encoding, data []byte, n int) {
	v.decoded.reset()
	v.form, v.at, v.decoded.width = storedValues, 0, v.from.width
	v.stored = v.decoded
	switch physical := v.from.physical; {
	case len(data) == 0:
	case encoding == legacyDictionary || encoding == format.RLEDictionary:
		if data[0] > 32 {
			damaged("dictionary indexes claim %d bits", data[0])
		}
		v.form, v.indexes = dictionaryIndexes, hybrid{data: data[1:], width: int(data[0])}
	case encoding == format.Plain && physical == format.ByteArray:
		v.form, v.strings = prefixedStrings, data
	case encoding == format.Plain && physical != format.Boolean:
		v.stored.data, v.stored.n = data, len(data)/v.from.width
	default:
		v.decode(encoding, data, n)
		v.stored = v.decoded
	}
}

func (v *values) decode(encoding format.Encoding, data []byte, n int) {
	switch from := v.from; {
	case encoding == format.Plain:
		out := v.decoded.extend(min(n, 8*len(data)))
		for i := range out {
			out[i] = data[i/8] >> (i % 8) & 1
		}
	case encoding == format.RLE && from.physical == format.Boolean:
		decodeBooleanRuns(&v.decoded, takePrefixed(&data), n)
	case encoding == format.DeltaBinaryPacked && from.isInteger():
		decodeDeltaIntegers(&v.decoded, data, n)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && from.isBytes():
		decodeDeltaStrings(&v.decoded, data, n, encoding == format.DeltaByteArray)
	case encoding == format.ByteStreamSplit && from.width > 0 && len(data)%from.width == 0:
		joinStreams(v.decoded.extend(len(data)/from.width), data, from.width)
	default:
		fail(pushdown.Unimplemented, "the encoding %s of %s values is not supported; rewrite the file", encoding, from.physical)
	}
}

func takePrefixed(data *[]byte) []byte {
	return take(data, int(binary.LittleEndian.Uint32(take(data, 4))))
}

func decodeBooleanRuns(dst *vector, data []byte, most int) {
	runs := hybrid{data: data, width: 1}
	scratch := borrow(4 * stepRows)
	defer giveBack(scratch)
	for dst.n < most && (runs.left > 0 || len(runs.data) > 0) {
		runs.nextRun()
		flags := view[int32](scratch)[:min(runs.left, stepRows, most-dst.n)]
		runs.read(flags)
		out := dst.extend(len(flags))
		for i, flag := range flags {
			out[i] = byte(flag & 1)
		}
	}
}

func joinStreams(dst, src []byte, width int) {
	var encoding bytestreamsplit.Encoding
	var err error
	switch width {
	case 4:
		_, err = encoding.DecodeFloat(view[float32](dst), src)
	case 8:
		_, err = encoding.DecodeDouble(view[float64](dst), src)
	default:
		n := len(src) / width
		for stream := range width {
			for i, b := range src[stream*n : (stream+1)*n] {
				dst[i*width+stream] = b
			}
		}
	}
	if err != nil {
		damaged("%v", err)
	}
}

func (v *values) skip(n int) {
	switch v.form {
	case dictionaryIndexes:
		v.indexes.skip(n)
	case prefixedStrings:
		v.strings = skipStrings(v.strings, n)
	default:
		if v.at += n; v.at > v.stored.n {
			damaged("a page has too few values")
		}
	}
}

// read consumes n values, and appends those picked to dst. Nil picks all.
func (v *values) read(dst *vector, n int, picks []int32) {
	if n == 0 || picks != nil && len(picks) == 0 {
		v.skip(n)
		return
	}
	if v.form == dictionaryIndexes {
		v.readIndexes(dst, n, picks)
		return
	}
	dst.flatten()
	first := dst.n
	switch width := v.from.width; {
	case v.apply == nil:
		v.readStored(dst, n, picks)
	case picks == nil && width > 0:
		v.skip(n)
		v.append(dst, &vector{width: width, n: n, data: v.stored.data[(v.at-n)*width : v.at*width]})
	default:
		stored := vector{width: width}
		defer stored.reset()
		v.readStored(&stored, n, picks)
		v.append(dst, &stored)
	}
	if v.isText() {
		dst.checkText(first)
	}
}

func (v *values) readIndexes(dst *vector, n int, picks []int32) {
	if v.dictionary.n == 0 {
		damaged("a page refers to an empty dictionary")
	}
	if picks == nil {
		if indexes := dst.extendIndexes(v.dictionary, n); indexes != nil {
			v.indexes.read(indexes)
			return
		}
	}
	all := vector{width: v.width}
	defer all.reset()
	v.indexes.read(all.extendIndexes(v.dictionary, n))
	if picks != nil {
		dst.appendRows(&all, picks)
		return
	}
	dst.appendPicked(&v.dictionary.vector, 0, view[int32](all.data))
}

func (v *values) readStored(dst *vector, n int, picks []int32) {
	switch {
	case v.form == prefixedStrings && picks == nil:
		v.strings = appendStrings(dst, v.strings, n)
	case v.form == prefixedStrings:
		at := 0
		for _, pick := range picks {
			v.skip(int(pick) - at)
			dst.appendBytes(takePrefixed(&v.strings))
			at = int(pick) + 1
		}
		v.skip(n - at)
	case picks == nil:
		v.skip(n)
		dst.appendRange(&v.stored, v.at-n, n)
	default:
		v.skip(n)
		dst.appendPicked(&v.stored, v.at-n, picks)
	}
}

func skipStrings(data []byte, n int) []byte {
	at := 0
	for range n {
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
	}
	return data[at:]
}

// appendStrings moves n length-prefixed strings to dst, and returns the rest
// of data.
func appendStrings(dst *vector, data []byte, n int) []byte {
	if n > len(data)/4 {
		damaged("a page has too few values")
	}
	const guess = 48
	for ends, end := dst.extendOffsets(n), len(dst.data); ; {
		var done int
		dst.grow(min(len(data), guess*len(ends)))
		done, end, data = copyShortStrings(dst.data, end, ends, data)
		dst.data, ends = dst.data[:end], ends[done:]
		if len(ends) == 0 {
			return data
		}
		value := takePrefixed(&data)
		end += copy(dst.grow(len(value)), value)
		ends[0], ends = int32(end), ends[1:]
	}
}

// copyShortStrings stops at the first string that is long or does not fit.
//
//go:noinline
func copyShortStrings(dst []byte, end int, ends []int32, src []byte) (done, newEnd int, rest []byte) {
	at := 0
	for i := range ends {
		length := int(binary.LittleEndian.Uint32(src[at:]))
		if length > longBlockBytes || at+4+length > len(src) || end+length > len(dst) {
			return i, end, src[at:]
		}
		moveBlock[longBlock](dst, end, src, at+4)
		at, end = at+4+length, end+length
		ends[i] = int32(end)
	}
	return len(ends), end, src[at:]
}
