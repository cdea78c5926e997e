package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Record batches are decoded here, in place, because franz-go allocates each record.
// Draining 2 million records of 200 bytes takes 0.96 s so, and 1.07 s through franz-go,
// with 30% more CPU.

// Where a record batch keeps its header's fields. Message sets from before Kafka
// 0.11 share those up to the magic byte.
const (
	lengthAt     = 8
	lengthEnd    = 12
	magicAt      = 16
	checksumAt   = 17
	attributesAt = 21
	lastDeltaAt  = 23
	firstTimeAt  = 27
	maxTimeAt    = 35
	producerAt   = 43
	countAt      = 57
	recordsAt    = 61

	batchMagic = 2

	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20

	noTimestamp = -1
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("its records are malformed")
	errChecksum  = errors.New("its checksum is wrong")
)

// record points into a fetched or decompressed batch. A nil key or value is NULL.
type record struct {
	offset, millis int64
	key, value     []byte
	headers        []byte // as encoded, with their count; nil for none
}

func int64At(data []byte, at int) int64 { return int64(binary.BigEndian.Uint64(data[at:])) }
func int32At(data []byte, at int) int32 { return int32(binary.BigEndian.Uint32(data[at:])) }

// firstBatch returns the batch that data starts with, if it is whole, and the offset after it.
func firstBatch(data []byte) (batch []byte, end int64) {
	if len(data) <= magicAt {
		return nil, 0
	}
	size, isBatch := lengthEnd+int(int32At(data, lengthAt)), data[magicAt] >= batchMagic
	if size > len(data) || size <= magicAt || isBatch && size < recordsAt {
		return nil, 0
	}
	if end = int64At(data, 0) + 1; isBatch {
		end += int64(int32At(data, lastDeltaAt))
	}
	return data[:size], end
}

// wholeBatches drops the part of a batch that may end a fetch.
func wholeBatches(data []byte) (whole []byte, lastBytes int, end int64) {
	for size := 0; ; size += lastBytes {
		batch, after := firstBatch(data[size:])
		if batch == nil {
			return data[:size], lastBytes, end
		}
		lastBytes, end = len(batch), after
	}
}

// decoder gives the committed records of one chunk, a batch at a time.
type decoder struct {
	chunk
	decompressor kgo.Decompressor
	aborting     map[int64]bool // the producers that are within an aborted transaction
}

func (d *decoder) start(next chunk) {
	d.chunk = next
	clear(d.aborting)
	slices.SortFunc(d.aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
}

// appendBatch also returns the offset after the batch, and the bytes that its records hold.
func (d *decoder) appendBatch(records []record) (_ []record, end int64, size int, err error) {
	batch, end := firstBatch(d.batches)
	d.batches = d.batches[len(batch):]
	if batch[magicAt] != batchMagic {
		records, size, err = d.appendMessageSet(records, batch)
		return records, end, size, err
	}
	if crc32.Checksum(batch[attributesAt:], castagnoli) != binary.BigEndian.Uint32(batch[checksumAt:]) {
		return records, end, 0, errChecksum
	}
	for ; len(d.aborted) > 0 && d.aborted[0].FirstOffset < end; d.aborted = d.aborted[1:] {
		d.aborting[d.aborted[0].ProducerID] = true
	}
	attributes, producer := batch[attributesAt+1], int64At(batch, producerAt)
	if attributes&controlBit == 0 && attributes&transactionalBit != 0 && d.aborting[producer] || int32At(batch, countAt) == 0 {
		return records, end, 0, nil
	}
	body, err := d.decompressor.Decompress(batch[recordsAt:], kgo.CompressionCodecType(attributes&codecBits))
	if err != nil {
		return records, end, 0, err
	}
	before := len(records)
	if records, err = appendRecords(records, batch, body); err != nil || attributes&controlBit == 0 {
		return records, end, len(body), err
	}
	// A marker's key is a version and then its kind, which is zero for an abort.
	if key := records[before].key; len(key) >= 4 && binary.BigEndian.Uint16(key[2:]) == 0 {
		delete(d.aborting, producer)
	}
	return records[:before], end, 0, nil
}

func appendRecords(records []record, batch, body []byte) ([]record, error) {
	firstOffset, firstTime := int64At(batch, 0), int64At(batch, firstTimeAt)
	stampedByBroker := batch[attributesAt+1]&appendTimeBit != 0
	in := cursor{data: body}
	for range int32At(batch, countAt) {
		size := in.number()
		if size <= 0 || size > int64(len(body)-in.at) {
			return records, errMalformed
		}
		end := in.at + int(size)
		in.at++ // attributes, of which none is in use
		r := record{millis: firstTime + in.number(), offset: firstOffset + in.number(), key: in.bytes(), value: in.bytes()}
		if in.failed || in.at >= end {
			return records, errMalformed
		}
		if body[in.at] != 0 {
			r.headers = body[in.at:end]
		}
		if stampedByBroker {
			r.millis = int64At(batch, maxTimeAt)
		}
		records, in.at = append(records, r), end
	}
	if in.at != len(body) {
		return records, errMalformed
	}
	return records, nil
}

// appendMessageSet leaves the formats from before Kafka 0.11 to franz-go.
func (d *decoder) appendMessageSet(records []record, set []byte) (_ []record, size int, err error) {
	decoded, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: set}, d.decompressor, nil)
	for _, each := range decoded.Records {
		r := record{offset: each.Offset, millis: noTimestamp, key: each.Key, value: each.Value}
		if each.Attrs.TimestampType() >= 0 {
			r.millis = each.Timestamp.UnixMilli()
		}
		records, size = append(records, r), size+len(r.key)+len(r.value)
	}
	return records, size, decoded.Err
}

// cursor reads the zigzag varints and the byte strings that records are made of.
type cursor struct {
	data   []byte
	at     int
	failed bool
}

func (c *cursor) number() int64 {
	var bits uint64
	for shift := uint(0); c.at < len(c.data) && shift < 64; shift += 7 {
		next := c.data[c.at]
		c.at++
		if bits |= uint64(next&0x7f) << shift; next < 0x80 {
			return int64(bits>>1) ^ -int64(bits&1)
		}
	}
	c.failed = true
	return 0
}

func (c *cursor) bytes() []byte {
	size := c.number()
	if size < 0 {
		return nil
	}
	if size > int64(len(c.data)-c.at) {
		c.failed = true
		return nil
	}
	c.at += int(size)
	return c.data[c.at-int(size) : c.at]
}
