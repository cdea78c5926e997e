package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// maxProbes is the longest IN list that is worth a read for each value.
const maxProbes = 64

// bloomAllows reports false only if bloom filters prove that no row matches.
func (g *groupReader) bloomAllows(e pushdown.Expr) bool {
	switch e.Op {
	case pushdown.And:
		return !slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return !g.bloomAllows(arg) })
	case pushdown.Or:
		return slices.ContainsFunc(e.Args, g.bloomAllows)
	case pushdown.Equal, pushdown.In:
		return len(e.Args)-1 > maxProbes || g.mayHold(g.reader.sourceOf(e).conversion, e.Args[1:])
	}
	return true
}

func (g *groupReader) mayHold(c *conversion, constants []pushdown.Expr) bool {
	offset := g.chunks[c.from.index].Meta.BloomOffset
	if offset <= 0 || offset >= g.indexes.limit {
		return true
	}
	var probes [][]byte
	for _, constant := range constants {
		forms := c.storedForms(constant.Value)
		if forms == nil {
			return true
		}
		probes = append(probes, forms...)
	}
	bitset, blocks := g.bloomBitset(offset)
	return blocks == 0 || slices.ContainsFunc(probes, func(probe []byte) bool {
		hash := bloom.XXH64{}.Sum64(probe)
		at := bitset + bloom.BlockSize*int64(hash>>32*uint64(blocks)>>32)
		var block bloom.Block
		copy(block.Bytes(), g.indexes.from(at, bloom.BlockSize))
		return block.Check(uint32(hash))
	})
}

// bloomBitset returns no blocks for a filter of a kind that is not understood.
func (g *groupReader) bloomBitset(offset int64) (start, blocks int64) {
	var header format.BloomFilterHeader
	size, err := decodeThrift(g.indexes.from(offset, int(min(bloom.BlockSize, g.indexes.limit-offset))), &header)
	_, isSplit := header.Algorithm.Value.(*format.SplitBlockAlgorithm)
	_, isXXH := header.Hash.Value.(*format.XxHash)
	_, isPlain := header.Compression.Value.(*format.BloomFilterUncompressed)
	start, length := offset+int64(size), int64(header.NumBytes)
	if err != nil || !isSplit || !isXXH || !isPlain ||
		length < 0 || length%bloom.BlockSize != 0 || start+length > g.indexes.limit {
		return 0, 0
	}
	return start, length / bloom.BlockSize
}

// storedForms lists every way the file could store a value, since a bloom
// filter hashes stored bytes. It returns nil when they cannot be listed. A
// value that the file's type cannot hold may give any form: it matches no row.
func (c *conversion) storedForms(value pushdown.Value) [][]byte {
	switch from := c.from; {
	case from.physical == format.Float || from.physical == format.Double:
		return floatForms(value.Float(), from.width)
	case from.natural.Kind == pushdown.UUID:
		if id, err := uuid.ParseBytes(value.Data); err == nil {
			return [][]byte{id[:]}
		}
	case c.to.Kind.IsBytes():
		return [][]byte{value.Data}
	case c.to.Kind.IsFloat() || c.divide > 1:
	case from.isInteger() && c.multiply > 1:
		if n := value.Int(); n != math.MaxInt64 && n != -math.MaxInt64 {
			return [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(n/c.multiply))[:from.width]}
		}
	case from.isInteger() || from.decimal && from.width > 0 && from.width <= 16:
		stored := littleEndian(value.Wide().ReduceScaleBy(c.to.Scale-from.scale, false))[:from.width]
		if from.isBytes() {
			slices.Reverse(stored)
		}
		return [][]byte{stored}
	}
	return nil
}

func floatForms(value float64, width int) (forms [][]byte) {
	equals := []float64{value}
	switch {
	case math.IsNaN(value):
		return nil
	case value == 0:
		equals = append(equals, -value)
	}
	for _, equal := range equals {
		bits := math.Float64bits(equal)
		if width == 4 {
			bits = uint64(math.Float32bits(float32(equal)))
		}
		forms = append(forms, binary.LittleEndian.AppendUint64(nil, bits)[:width])
	}
	return forms
}
