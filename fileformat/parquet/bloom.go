package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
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
func (g *groupReader) bloomProbes(e pushdown.Expr) (stored *meta.Chunk, hashes []uint64) {
	if e.Op != pushdown.Equal && e.Op != pushdown.In || len(e.Args)-1 > maxProbes {
		return nil, nil
	}
	c := g.reader.sourceOf(e).Conversion
	stored = &g.chunks[c.From.Index]
	if offset := stored.Meta.BloomOffset; offset <= 0 || offset >= g.indexes.Limit {
		return nil, nil
	}
	for _, constant := range e.Args[1:] {
		forms := c.StoredForms(constant.Value)
		if forms == nil {
			return nil, nil
		}
		for _, form := range forms {
			hashes = append(hashes, bloom.XXH64{}.Sum64(form))
		}
	}
	return stored, hashes
}

func (g *groupReader) mayHold(stored *meta.Chunk, hashes []uint64) bool {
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
		copy(block.Bytes(), g.indexes.From(bloomBlock(bitset, blocks, hash), bloom.BlockSize))
		return block.Check(uint32(hash))
	})
}

func bloomBlock(bitset, blocks int64, hash uint64) (offset int64) {
	return bitset + bloom.BlockSize*int64(hash>>32*uint64(blocks)>>32)
}

// bloomBitset returns no blocks for a filter of a kind that is not understood.
func (g *groupReader) bloomBitset(offset int64) (start, blocks int64) {
	var header pq.BloomFilterHeader
	size, err := meta.DecodeThrift(g.indexes.From(offset, int(min(bloom.BlockSize, g.indexes.Limit-offset))), &header)
	_, isSplit := header.Algorithm.Value.(*pq.SplitBlockAlgorithm)
	_, isXXH := header.Hash.Value.(*pq.XxHash)
	_, isPlain := header.Compression.Value.(*pq.BloomFilterUncompressed)
	start, length := offset+int64(size), int64(header.NumBytes)
	if err != nil || !isSplit || !isXXH || !isPlain ||
		length < 0 || length%bloom.BlockSize != 0 || start+length > g.indexes.Limit {
		return 0, 0
	}
	return start, length / bloom.BlockSize
}
