package kafka

import (
	"slices"
	"testing"
)

func FuzzRecordBatch(f *testing.F) {
	f.Add(oneRecordBatch())
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, _ := firstBatch(slices.Clone(data))
		if batch == nil {
			t.Skip()
		}
		if batch[magicAt] == batchMagic { // or the checksum would stop nearly every input
			batch = seal(batch, checksumAt, castagnoli)
		}
		_, _, _ = decodeOne(batch)
	})
}
