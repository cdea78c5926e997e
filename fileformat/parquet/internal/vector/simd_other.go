//go:build !amd64 || purego

package vector

// SIMD says that the loops in assembly are used, of which there are none here.
var SIMD = false

const noSIMD = "vector: no assembly for this processor"

func between([]byte, []byte, byte, byte) int                { panic(noSIMD) }
func within32([]byte, []int32, int32, int32, byte)          { panic(noSIMD) }
func within64([]byte, []int64, int64, int64, byte)          { panic(noSIMD) }
func positions([]int32, []byte) int                         { panic(noSIMD) }
func largest([]int32) uint32                                { panic(noSIMD) }
func spread32([]uint32, int, []byte)                        { panic(noSIMD) }
func spread64([]uint64, int, []byte)                        { panic(noSIMD) }
func spreadEnds([]int32, int, []byte)                       { panic(noSIMD) }
func candidate([]byte, byte, byte, byte, int, int) int      { panic(noSIMD) }
func unpackLevels([]byte, []byte, int, *lanes) (int, int)   { panic(noSIMD) }
func unpackIndexes([]int32, []byte, int, *lanes) (int, int) { panic(noSIMD) }
