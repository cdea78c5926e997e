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
	}
	stored, hashes := g.bloomProbes(e)
	return stored == nil || g.mayHold(stored, hashes)
}

// bloomProbes returns the hashes to look for, or none if e is not a test that
// the bloom filter of the chunk can answer.
func (g *groupReader) bloomProbes(e pushdown.Expr) (stored *chunk, hashes []uint64) {
	if e.Op != pushdown.Equal && e.Op != pushdown.In || len(e.Args)-1 > maxProbes {
		return nil, nil
	}
	c := g.reader.sourceOf(e).conversion
	stored = &g.chunks[c.from.index]
	if offset := stored.Meta.BloomOffset; offset <= 0 || offset >= g.indexes.limit {
		return nil, nil
	}
	for _, constant := range e.Args[1:] {
		forms := c.storedForms(constant.Value)
		if forms == nil {
			return nil, nil
		}
		for _, form := range forms {
			hashes = append(hashes, bloom.XXH64{}.Sum64(form))
		}
	}
	return stored, hashes
}

func (g *groupReader) mayHold(stored *chunk, hashes []uint64) bool {
	bitset, blocks := g.bloomBitset(stored.Meta.BloomOffset)
	if blocks == 0 {
		return true
	}
	if g.remote != nil { // in case the footer gave no length
		g.wantBloomBlocks(bitset, blocks, hashes)
		g.reader.announce()
	}
	return slices.ContainsFunc(hashes, func(hash uint64) bool {
		var block bloom.Block
		copy(block.Bytes(), g.indexes.from(bloomBlock(bitset, blocks, hash), bloom.BlockSize))
		return block.Check(uint32(hash))
	})
}

func bloomBlock(bitset, blocks int64, hash uint64) (offset int64) {
	return bitset + bloom.BlockSize*int64(hash>>32*uint64(blocks)>>32)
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
	case c.mayBeRebased(value):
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
