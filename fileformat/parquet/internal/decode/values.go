package decode

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// Values yields the non-NULL values of one page, from one of three forms.
type Values struct {
	*meta.Conversion
	Form valueForm

	indexes    Hybrid
	Dictionary *vector.Dictionary

	strings []byte
	average int // of their lengths, roughly

	stored  vector.Vector // the page itself, or decoded
	at      int
	Decoded vector.Vector
}

// LegacyDictionary is PLAIN_DICTIONARY, which is deprecated but still written.
const LegacyDictionary pq.Encoding = 2

type valueForm int

const (
	storedValues valueForm = iota
	DictionaryIndexes
	prefixedStrings // each after its length
)

// Start begins a page of at most n values.
func (v *Values) Start(encoding pq.Encoding, data []byte, n int) {
	v.Decoded.Reset()
	v.Form, v.at, v.Decoded.Width = storedValues, 0, v.From.Width
	v.stored = v.Decoded
	switch physical := v.From.Physical; {
	case len(data) == 0:
	case encoding == LegacyDictionary || encoding == pq.RLEDictionary:
		if data[0] > 32 {
			fault.Damaged("dictionary indexes claim %d bits", data[0])
		}
		v.Form, v.indexes = DictionaryIndexes, Hybrid{Data: data[1:], Width: int(data[0])}
	case encoding == pq.Plain && physical == pq.ByteArray:
		v.Form, v.strings, v.average = prefixedStrings, data, max(v.average, len(data)/max(n, 1))
	case encoding == pq.Plain && physical != pq.Boolean:
		v.stored.Data, v.stored.N = data, len(data)/v.From.Width
	default:
		v.decode(encoding, data, n)
		v.stored = v.Decoded
	}
}

func (v *Values) decode(encoding pq.Encoding, data []byte, n int) {
	switch from := v.From; {
	case encoding == pq.Plain:
		out := v.Decoded.Extend(min(n, 8*len(data)))
		for i := range out {
			out[i] = data[i/8] >> (i % 8) & 1
		}
	case encoding == pq.RLE && from.Physical == pq.Boolean:
		decodeBooleanRuns(&v.Decoded, TakePrefixed(&data), n)
	case encoding == pq.DeltaBinaryPacked && from.IsInteger():
		decodeDeltaIntegers(&v.Decoded, data, n)
	case (encoding == pq.DeltaLengthByteArray || encoding == pq.DeltaByteArray) && from.IsBytes():
		decodeDeltaStrings(&v.Decoded, data, n, encoding == pq.DeltaByteArray)
	case encoding == pq.ByteStreamSplit && from.Width > 0 && len(data)%from.Width == 0:
		joinStreams(v.Decoded.Extend(len(data)/from.Width), data, from.Width)
	default:
		fault.Fail(pushdown.Unimplemented, "the encoding %s of %s values is not supported; rewrite the file", encoding, from.Physical)
	}
}

func TakePrefixed(data *[]byte) []byte {
	return Take(data, int(binary.LittleEndian.Uint32(Take(data, 4))))
}

func decodeBooleanRuns(dst *vector.Vector, data []byte, most int) {
	runs := Hybrid{Data: data, Width: 1}
	scratch := vector.Borrow(4 * pushdown.BatchRows)
	defer vector.GiveBack(scratch)
	for dst.N < most && (runs.left > 0 || len(runs.Data) > 0) {
		runs.nextRun()
		flags := vector.View[int32](scratch)[:min(runs.left, pushdown.BatchRows, most-dst.N)]
		runs.Read(flags)
		out := dst.Extend(len(flags))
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
		_, err = encoding.DecodeFloat(vector.View[float32](dst), src)
	case 8:
		_, err = encoding.DecodeDouble(vector.View[float64](dst), src)
	default:
		n := len(src) / width
		for stream := range width {
			for i, b := range src[stream*n : (stream+1)*n] {
				dst[i*width+stream] = b
			}
		}
	}
	if err != nil {
		fault.Damaged("%v", err)
	}
}

func (v *Values) skip(n int) {
	switch v.Form {
	case DictionaryIndexes:
		v.indexes.skip(n)
	case prefixedStrings:
		v.strings = skipStrings(v.strings, n)
	default:
		if v.at += n; v.at > v.stored.N {
			fault.Damaged("a page has too few values")
		}
	}
}

// Read consumes n values, and appends those picked to dst. Nil picks all.
func (v *Values) Read(dst *vector.Vector, n int, picks []int32) {
	if n == 0 || picks != nil && len(picks) == 0 {
		v.skip(n)
		return
	}
	if v.Form == DictionaryIndexes {
		v.readIndexes(dst, n, picks)
		return
	}
	dst.Flatten()
	first := dst.N
	switch width := v.From.Width; {
	case v.Apply == nil:
		v.readStored(dst, n, picks)
	case picks == nil && width > 0:
		v.skip(n)
		v.Append(dst, &vector.Vector{Width: width, N: n, Data: v.stored.Data[(v.at-n)*width : v.at*width]})
	default:
		stored := vector.Vector{Width: width}
		defer stored.Reset()
		v.readStored(&stored, n, picks)
		v.Append(dst, &stored)
	}
	if v.IsText() {
		dst.CheckText(first)
	}
}

func (v *Values) readIndexes(dst *vector.Vector, n int, picks []int32) {
	const sparse = 32 // from which single indexes are cheaper than all of them
	if v.Dictionary.Size == 0 {
		fault.Damaged("a page refers to an empty dictionary")
	}
	count := n
	if picks != nil {
		count = len(picks)
	}
	indexes := dst.ExtendIndexes(v.Dictionary, count)
	if indexes == nil {
		scratch := vector.Borrow(4 * count)
		defer vector.GiveBack(scratch)
		indexes = vector.View[int32](scratch)
	}
	switch {
	case picks == nil:
		v.indexes.Read(indexes)
	case count*sparse < n:
		v.indexes.pick(indexes, n, picks)
	default:
		all := vector.Borrow(4 * n)
		defer vector.GiveBack(all)
		v.indexes.Read(vector.View[int32](all))
		vector.Gather(indexes, vector.View[int32](all), picks)
	}
	if dst.Dictionary != v.Dictionary {
		dst.AppendPicked(v.Dictionary.Entries(), 0, indexes)
	}
}

func (v *Values) readStored(dst *vector.Vector, n int, picks []int32) {
	switch {
	case v.Form == prefixedStrings && picks == nil:
		before := len(dst.Data)
		v.strings = appendStrings(dst, v.strings, n, v.average)
		v.average = (len(dst.Data) - before) / n
	case v.Form == prefixedStrings:
		at := 0
		for _, pick := range picks {
			v.skip(int(pick) - at)
			dst.AppendBytes(TakePrefixed(&v.strings))
			at = int(pick) + 1
		}
		v.skip(n - at)
	case picks == nil:
		v.skip(n)
		dst.AppendRange(&v.stored, v.at-n, n)
	default:
		v.skip(n)
		dst.AppendPicked(&v.stored, v.at-n, picks)
	}
}

func skipStrings(data []byte, n int) []byte {
	at := 0
	for range n {
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
	}
	return data[at:]
}

// mostAtOnce keeps a wrong guess of the strings' size from passing a vector's limit.
const mostAtOnce = 4 << 20

// appendStrings moves n length-prefixed strings to dst, and returns the rest
// of data.
func appendStrings(dst *vector.Vector, data []byte, n, average int) []byte {
	if n > len(data)/4 {
		fault.Damaged("a page has too few values")
	}
	guess := average + average/16 + 1
	for ends, end := dst.ExtendOffsets(n), len(dst.Data); ; {
		var done int
		dst.Grow(min(len(data), guess*len(ends), mostAtOnce))
		done, end, data = copyStrings(dst.Data, end, ends, data)
		dst.Data, ends = dst.Data[:end], ends[done:]
		if len(ends) == 0 {
			return data
		}
		value := TakePrefixed(&data)
		end += copy(dst.Grow(len(value)), value)
		ends[0], ends = int32(end), ends[1:]
	}
}

// copyStrings stops at the first string that does not fit.
//
//go:noinline
func copyStrings(dst []byte, end int, ends []int32, src []byte) (done, newEnd int, rest []byte) {
	at := 0
	for i := range ends {
		length := int(binary.LittleEndian.Uint32(src[at:]))
		if at+4+length > len(src) || end+length > len(dst) {
			return i, end, src[at:]
		}
		vector.MoveBlock[vector.LongBlock](dst, end, src, at+4)
		for moved := vector.LongBlockBytes; moved < length; moved += vector.LongBlockBytes {
			vector.MoveBlock[vector.LongBlock](dst, end+moved, src, at+4+moved)
		}
		at, end = at+4+length, end+length
		ends[i] = int32(end)
	}
	return len(ends), end, src[at:]
}
