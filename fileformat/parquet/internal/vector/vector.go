package vector

import (
	"unicode/utf8"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/pushdown"
)

// Vector is a growing column in scratch memory, laid out nearly as in Arrow.
type Vector struct {
	Width int // bytes a value, or zero if offsets delimit them
	Limit int // of len(Data), if below MaxBytes
	N     int
	// Data holds the values or, while Dictionary is set, int32 indexes into it.
	Data       []byte
	offsets    []byte // n+1 int32s, or none while there are no values
	Dictionary *Dictionary
	// Valid has a byte for each value. Those past its end are not NULL.
	Valid []byte
}

// Reset empties v and gives its memory back.
func (v *Vector) Reset() {
	GiveBack(v.Data)
	GiveBack(v.offsets)
	GiveBack(v.Valid)
	*v = Vector{Width: v.Width, Limit: v.Limit}
}

func (v *Vector) At(i int) []byte {
	if v.Width > 0 {
		return v.Data[i*v.Width : (i+1)*v.Width]
	}
	offsets := View[int32](v.offsets)
	return v.Data[offsets[i]:offsets[i+1]]
}

func (v *Vector) Grow(bytes int) []byte {
	used := len(v.Data)
	if v.Limit > 0 && used+bytes > v.Limit {
		fault.Raise(fault.ErrTooLarge)
	}
	v.Data = Resize(v.Data, used+bytes)
	return v.Data[used:]
}

// Extend adds n values of fixed width, for the caller to fill in.
func (v *Vector) Extend(n int) []byte {
	v.N += n
	return v.Grow(n * v.Width)
}

// ExtendOffsets adds n values of varying width. The caller fills in their ends.
func (v *Vector) ExtendOffsets(n int) []int32 {
	v.N += n
	v.offsets = Resize(v.offsets, 4*(v.N+1))
	offsets := View[int32](v.offsets)
	offsets[0] = 0
	return offsets[v.N+1-n:]
}

// ExtendIndexes adds n indexes into d, or returns nil if v holds other values.
func (v *Vector) ExtendIndexes(d *Dictionary, n int) []int32 {
	if v.N > 0 && v.Dictionary != d {
		return nil
	}
	v.Dictionary = d
	v.N += n
	return View[int32](v.Grow(4 * n))
}

func (v *Vector) AppendBytes(value []byte) {
	copy(v.Grow(len(value)), value)
	v.ExtendOffsets(1)[0] = int32(len(v.Data))
}

// AppendRange adds n of the values of src, which has no dictionary.
func (v *Vector) AppendRange(src *Vector, first, n int) {
	if n == 0 {
		return
	}
	v.Flatten()
	if v.Width > 0 {
		copy(v.Extend(n), src.Data[first*v.Width:(first+n)*v.Width])
		return
	}
	offsets := View[int32](src.offsets)[first : first+n+1]
	shift := int32(len(v.Data)) - offsets[0]
	copy(v.Grow(int(offsets[n]-offsets[0])), src.Data[offsets[0]:])
	ends := v.ExtendOffsets(n)
	for i, end := range offsets[1:] {
		ends[i] = end + shift
	}
}

// AppendPicked adds the values of src, which has no dictionary, at first plus
// each pick.
func (v *Vector) AppendPicked(src *Vector, first int, picks []int32) {
	if len(picks) == 0 {
		return
	}
	v.Flatten()
	if v.Width > 0 {
		gatherFixed(v.Extend(len(picks)), src.Data[first*v.Width:], v.Width, picks)
		return
	}
	offsets, total := View[int32](src.offsets)[first:], 0
	for _, pick := range picks {
		total += int(offsets[pick+1] - offsets[pick])
	}
	end := len(v.Data)
	v.Grow(total)
	gatherStrings(v.Data, end, v.ExtendOffsets(len(picks)), src.Data, offsets, picks)
}

// AppendRows adds the picked rows of src, NULL or not.
func (v *Vector) AppendRows(src *Vector, picks []int32) {
	first := v.N
	if src.Dictionary == nil {
		v.AppendPicked(src, 0, picks)
	} else if indexes := v.ExtendIndexes(src.Dictionary, len(picks)); indexes != nil {
		Gather(indexes, View[int32](src.Data), picks)
	} else {
		scratch := Borrow(4 * len(picks))
		defer GiveBack(scratch)
		Gather(View[int32](scratch), View[int32](src.Data), picks)
		v.AppendPicked(src.Dictionary.Entries(), 0, View[int32](scratch))
	}
	if len(src.Valid) > 0 {
		v.padValid(first)
		Gather(v.padValid(v.N)[first:], src.padValid(src.N), picks)
	}
}

// Flatten replaces dictionary indexes with the values they stand for.
func (v *Vector) Flatten() {
	d, indexes := v.Dictionary, v.Data
	if d == nil {
		return
	}
	defer GiveBack(indexes)
	v.Dictionary, v.Data, v.N = nil, nil, 0
	if !d.expandFew(v, View[int32](indexes)) {
		d.expand(v, View[int32](indexes))
	}
}

// padValid makes the validity of the first n values explicit.
func (v *Vector) padValid(n int) []byte {
	if known := len(v.Valid); known < n {
		v.Valid = Resize(v.Valid, n)
		Fill(v.Valid[known:], 1)
	}
	return v.Valid
}

// Spread inserts NULLs among the values from first on, which are as many as
// valid has ones.
func (v *Vector) Spread(first int, valid []byte) {
	present := v.N - first
	nulls := len(valid) - present
	if nulls == 0 {
		return
	}
	v.padValid(first)
	copy(v.padValid(first + len(valid))[first:], valid)
	switch {
	case v.Dictionary != nil:
		v.ExtendIndexes(v.Dictionary, nulls)
		spreadFixed(v.Data[4*first:], 4, present, valid)
	case v.Width > 0:
		v.Extend(nulls)
		spreadFixed(v.Data[v.Width*first:], v.Width, present, valid)
	default:
		v.ExtendOffsets(nulls)
		spreadOffsets(View[int32](v.offsets)[first:], present, valid)
	}
}

// CheckText fails unless the values from first on are each valid UTF-8.
func (v *Vector) CheckText(first int) {
	if first == v.N {
		return
	}
	offsets := View[int32](v.offsets)[first:]
	if IsASCII(v.Data[offsets[0]:]) {
		return
	}
	valid := utf8.Valid(v.Data[offsets[0]:])
	for _, start := range offsets {
		valid = valid && (int(start) == len(v.Data) || utf8.RuneStart(v.Data[start]))
	}
	if !valid {
		fault.Fail(pushdown.DataLoss, "a string is not valid UTF-8; rewrite the file, or read the column as BLOB with the option types")
	}
}

// IsASCII reports whether no byte has its high bit set.
func IsASCII(text []byte) bool {
	var seen uint64
	blocks := View[[8]uint64](text)
	for i := range blocks {
		b := &blocks[i]
		seen |= b[0] | b[1] | b[2] | b[3] | b[4] | b[5] | b[6] | b[7]
	}
	for _, b := range text[64*len(blocks):] {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}
