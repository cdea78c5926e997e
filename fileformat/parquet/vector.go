package parquet

import (
	"unicode/utf8"

	"flightgate/pushdown"
)

// vector is a growing column in scratch memory, laid out nearly as in Arrow.
type vector struct {
	width int // bytes a value, or zero if offsets delimit them
	limit int // of len(data), if below maxBytes
	n     int
	// data holds the values or, while dictionary is set, int32 indexes into it.
	data       []byte
	offsets    []byte // n+1 int32s, or none while there are no values
	dictionary *dictionary
	// valid has a byte for each value. Those past its end are not NULL.
	valid []byte
}

// reset empties v and gives its memory back.
func (v *vector) reset() {
	giveBack(v.data)
	giveBack(v.offsets)
	giveBack(v.valid)
	*v = vector{width: v.width, limit: v.limit}
}

func (v *vector) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	offsets := view[int32](v.offsets)
	return v.data[offsets[i]:offsets[i+1]]
}

func (v *vector) grow(bytes int) []byte {
	used := len(v.data)
	if v.limit > 0 && used+bytes > v.limit {
		panic(failure{errTooLarge})
	}
	v.data = resize(v.data, used+bytes)
	return v.data[used:]
}

// extend adds n values of fixed width, for the caller to fill in.
func (v *vector) extend(n int) []byte {
	v.n += n
	return v.grow(n * v.width)
}

// extendOffsets adds n values of varying width. The caller fills in their ends.
func (v *vector) extendOffsets(n int) []int32 {
	v.n += n
	v.offsets = resize(v.offsets, 4*(v.n+1))
	offsets := view[int32](v.offsets)
	offsets[0] = 0
	return offsets[v.n+1-n:]
}

// extendIndexes adds n indexes into d, or returns nil if v holds other values.
func (v *vector) extendIndexes(d *dictionary, n int) []int32 {
	if v.n > 0 && v.dictionary != d {
		return nil
	}
	v.dictionary = d
	v.n += n
	return view[int32](v.grow(4 * n))
}

func (v *vector) appendBytes(value []byte) {
	copy(v.grow(len(value)), value)
	v.extendOffsets(1)[0] = int32(len(v.data))
}

// appendRange adds n of the values of src, which has no dictionary.
func (v *vector) appendRange(src *vector, first, n int) {
	if n == 0 {
		return
	}
	v.flatten()
	if v.width > 0 {
		copy(v.extend(n), src.data[first*v.width:(first+n)*v.width])
		return
	}
	offsets := view[int32](src.offsets)[first : first+n+1]
	shift := int32(len(v.data)) - offsets[0]
	copy(v.grow(int(offsets[n]-offsets[0])), src.data[offsets[0]:])
	ends := v.extendOffsets(n)
	for i, end := range offsets[1:] {
		ends[i] = end + shift
	}
}

// appendPicked adds the values of src, which has no dictionary, at first plus
// each pick.
func (v *vector) appendPicked(src *vector, first int, picks []int32) {
	if len(picks) == 0 {
		return
	}
	v.flatten()
	if v.width > 0 {
		gatherFixed(v.extend(len(picks)), src.data[first*v.width:], v.width, picks)
		return
	}
	offsets, total := view[int32](src.offsets)[first:], 0
	for _, pick := range picks {
		total += int(offsets[pick+1] - offsets[pick])
	}
	end := len(v.data)
	v.grow(total)
	gatherStrings(v.data, end, v.extendOffsets(len(picks)), src.data, offsets, picks)
}

// appendRows adds the picked rows of src, NULL or not.
func (v *vector) appendRows(src *vector, picks []int32) {
	first := v.n
	if src.dictionary == nil {
		v.appendPicked(src, 0, picks)
	} else if indexes := v.extendIndexes(src.dictionary, len(picks)); indexes != nil {
		gather(indexes, view[int32](src.data), picks)
	} else {
		scratch := borrow(4 * len(picks))
		defer giveBack(scratch)
		gather(view[int32](scratch), view[int32](src.data), picks)
		v.appendPicked(&src.dictionary.vector, 0, view[int32](scratch))
	}
	if len(src.valid) > 0 {
		v.padValid(first)
		gather(v.padValid(v.n)[first:], src.padValid(src.n), picks)
	}
}

// flatten replaces dictionary indexes with the values they stand for.
func (v *vector) flatten() {
	d, indexes := v.dictionary, v.data
	if d == nil {
		return
	}
	defer giveBack(indexes)
	v.dictionary, v.data, v.n = nil, nil, 0
	d.expand(v, view[int32](indexes))
}

// padValid makes the validity of the first n values explicit.
func (v *vector) padValid(n int) []byte {
	if known := len(v.valid); known < n {
		v.valid = resize(v.valid, n)
		fill(v.valid[known:], 1)
	}
	return v.valid
}

// spread inserts NULLs among the values from first on, which are as many as
// valid has ones.
func (v *vector) spread(first int, valid []byte) {
	present := v.n - first
	nulls := len(valid) - present
	if nulls == 0 {
		return
	}
	v.padValid(first)
	copy(v.padValid(first + len(valid))[first:], valid)
	switch {
	case v.dictionary != nil:
		v.extendIndexes(v.dictionary, nulls)
		spreadFixed(v.data[4*first:], 4, present, valid)
	case v.width > 0:
		v.extend(nulls)
		spreadFixed(v.data[v.width*first:], v.width, present, valid)
	default:
		v.extendOffsets(nulls)
		offsets := view[int32](v.offsets)[first:]
		for i := len(valid); i > 0; i-- {
			offsets[i] = offsets[present]
			present -= int(valid[i-1])
		}
	}
}

// checkText fails unless the values from first on are each valid UTF-8.
func (v *vector) checkText(first int) {
	if first == v.n {
		return
	}
	offsets := view[int32](v.offsets)[first:]
	if isASCII(v.data[offsets[0]:]) {
		return
	}
	valid := utf8.Valid(v.data[offsets[0]:])
	for _, start := range offsets {
		valid = valid && (int(start) == len(v.data) || utf8.RuneStart(v.data[start]))
	}
	if !valid {
		fail(pushdown.DataLoss, "a string is not valid UTF-8; rewrite the file, or store the column as binary")
	}
}

func isASCII(text []byte) bool {
	var seen uint64
	blocks := view[[8]uint64](text)
	for i := range blocks {
		b := &blocks[i]
		seen |= b[0] | b[1] | b[2] | b[3] | b[4] | b[5] | b[6] | b[7]
	}
	for _, b := range text[64*len(blocks):] {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}
