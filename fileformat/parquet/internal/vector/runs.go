package vector

// lanes tells the assembly where the values of one width lie in 64 packed bytes.
type lanes struct{ bytes, shifts [64]byte }

// An index must lie within four bytes, wherever in a byte it starts.
const levelBits, indexBits = 8, 25

var levelLanes, indexLanes = func() (levels [levelBits + 1]lanes, indexes [indexBits + 1]lanes) {
	for i := range 64 {
		for width := range levels {
			levels[width].bytes[i], levels[width].shifts[i] = byte(i/8*width+i%8), byte(i%8*width)
		}
		for width := range indexes {
			indexes[width].bytes[i], indexes[width].shifts[i&^3] = byte(i/4*width/8+i%4), byte(i/4*width%8)
		}
	}
	return levels, indexes
}()

// UnpackLevels decodes the leading runs of Parquet's hybrid encoding, for as long as each
// is whole in data, which is borrowed, and fits dst. It may stop sooner, or take none.
func UnpackLevels(dst, data []byte, width int) (written, used int) {
	if !SIMD || width == 0 || width > levelBits || cap(data)-len(data) < Padding {
		return 0, 0
	}
	return unpackLevels(dst, data, width, &levelLanes[width])
}

// UnpackIndexes is [UnpackLevels] for wider values.
func UnpackIndexes(dst []int32, data []byte, width int) (written, used int) {
	if !SIMD || width == 0 || width > indexBits || cap(data)-len(data) < Padding {
		return 0, 0
	}
	return unpackIndexes(dst, data, width, &indexLanes[width])
}
