//go:build !purego

package snappy

// Decode fills dst exactly, or fails.
func Decode(dst, src []byte) error { return decode(dst, src, run) }

// run decodes elements until one is unusual or unsound, or either slice has under
// 128 bytes left, which is more than its moves can overshoot.
//
//go:noescape
func run(dst, src []byte, d, s int) (nextD, nextS int)

// tagInfo is what run needs of a tag. The assembly knows its layout.
//
//nolint:unused // as for tags
type tagInfo struct {
	// The offset is mask of the two bytes after the tag, plus high. A literal's is zero.
	mask, high uint32
	// least is the smallest offset for which one move does the element.
	least  uint32
	length uint32
}

//nolint:unused // the assembly reads it
var tags = func() (tags [256]tagInfo) {
	const move, never = 16, 1 << 20
	for tag := range uint32(len(tags)) {
		info := tagInfo{length: tag>>2 + 1}
		switch tag & 3 {
		case copy1:
			info = tagInfo{mask: 0xff, high: tag >> 5 << 8, length: 4 + tag>>2&7}
			info.least = info.length
		case copy2:
			info.mask, info.least = 0xffff, info.length
		}
		if info.length > move || tag&3 == copy4 {
			info.least = never
		}
		tags[tag] = info
	}
	return tags
}()
