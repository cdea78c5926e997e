package kafka

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// seal fills in a batch's length and checksum.
func seal(batch []byte, checksumAt int, table *crc32.Table) []byte {
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthEnd))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checksumAt+4:], table))
	return batch
}

func oneRecordBatch() []byte {
	r := kmsg.Record{TimestampDelta: 2, OffsetDelta: 1, Value: []byte("value")}
	r.Length = int32(len(r.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{FirstOffset: 7, Magic: batchMagic, LastOffsetDelta: 4, FirstTimestamp: 100, NumRecords: 1, Records: r.AppendTo(nil)}
	return seal(batch.AppendTo(nil), checksumAt, castagnoli)
}

func decodeOne(batch []byte) ([]record, int64, error) {
	d := decoder{chunk: chunk{batches: batch}, decompressor: kgo.DefaultDecompressor()}
	records, end, _, err := d.appendBatch(nil)
	return records, end, err
}

// A broker of today writes only the newest format, but may still hold the others.
func TestEveryRecordFormat(t *testing.T) {
	value := []byte("value")
	for _, each := range []struct {
		batch []byte
		want  record
		end   int64
	}{
		{seal((&kmsg.MessageV0{Offset: 3, Value: value}).AppendTo(nil), lengthEnd, crc32.IEEETable), record{offset: 3, millis: noTimestamp, value: value}, 4},
		{seal((&kmsg.MessageV1{Offset: 3, Magic: 1, Timestamp: 9, Value: value}).AppendTo(nil), lengthEnd, crc32.IEEETable), record{offset: 3, millis: 9, value: value}, 4},
		{oneRecordBatch(), record{offset: 8, millis: 102, value: value}, 12},
	} {
		if got, end, err := decodeOne(each.batch); err != nil || end != each.end || !reflect.DeepEqual(got, []record{each.want}) {
			t.Errorf("got %v up to %d (%v), want %v up to %d", got, end, err, each.want, each.end)
		}
	}
}

func TestDamagedBatches(t *testing.T) {
	flipped := oneRecordBatch()
	flipped[len(flipped)-2]++
	if _, _, err := decodeOne(flipped); !errors.Is(err, errChecksum) {
		t.Errorf("a changed byte gave %v", err)
	}
	for size := recordsAt; size < len(flipped); size++ {
		if _, _, err := decodeOne(seal(oneRecordBatch()[:size], checksumAt, castagnoli)); !errors.Is(err, errMalformed) {
			t.Errorf("a batch cut to %d bytes gave %v", size, err)
		}
	}
}
