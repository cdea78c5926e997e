//go:build !purego

package vector

import "golang.org/x/sys/cpu"

// SIMD says that the loops in assembly are used, which need AVX-512. Each has a plain
// twin, and tests turn this off to compare the two.
var SIMD = cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI && cpu.X86.HasBMI2

//go:noescape
func between(mask, src []byte, low, span byte) int

//go:noescape
func within32(mask []byte, values []int32, low, span int32, invert byte)

//go:noescape
func within64(mask []byte, values []int64, low, span int64, invert byte)

//go:noescape
func positions(dst []int32, mask []byte) int

//go:noescape
func largest(indexes []int32) uint32

//go:noescape
func spread32(values []uint32, present int, valid []byte)

//go:noescape
func spread64(values []uint64, present int, valid []byte)

//go:noescape
func spreadEnds(offsets []int32, present int, valid []byte)

//go:noescape
func candidate(text []byte, first, middle, last byte, toMiddle, toLast int) int

//go:noescape
func unpackLevels(dst, data []byte, width int, lanes *lanes) (written, used int)

//go:noescape
func unpackIndexes(dst []int32, data []byte, width int, lanes *lanes) (written, used int)
