package meta

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/pushdown"
)

const (
	Magic          = "PAR1"
	EncryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, then the magic
	footerGuess    = 16 << 10
	MaxFooterBytes = 256 << 20
)

// Footer is a file's metadata. It is immutable and safe for concurrent use.
type Footer struct {
	// Serial tells it from every other that this process has parsed.
	Serial uint64
	Root   *Node
	// Stored has the columns of Root.
	Stored *arrow.Schema
	// Measured are the leaves whose values decide their type.
	Measured  []*Leaf
	groups    []format.Unit
	Chunks    [][]Chunk // by row group, then leaf
	FirstRows []int64
	DataEnd   int64 // where the footer starts
	size      int64
	origin    origin
	reading   Reading
}

var serials atomic.Uint64

// ReadFooter reads the metadata of a file of the given size. It also decodes that into any
// Thrift structs of the caller's own.
func ReadFooter(r io.ReaderAt, size int64, also ...any) (*Footer, error) {
	var footer *Footer
	err := fault.Attempt(func() {
		encoded := readFooterBytes(r, size)
		footer = parseFooter(encoded, size-trailerBytes-int64(len(encoded)))
		for _, into := range also {
			if _, err := DecodeThrift(encoded, into); err != nil {
				fault.Damaged("the footer cannot be decoded: %v", err)
			}
		}
	})
	return footer, err
}

func readFooterBytes(r io.ReaderAt, size int64) []byte {
	if size < int64(len(Magic))+trailerBytes {
		fault.Fail(pushdown.DataLoss, "not a Parquet file, or a truncated one: it has only %d bytes", size)
	}
	tail := make([]byte, min(size, footerGuess))
	ReadFully(r, tail, size-int64(len(tail)))
	tail, trailer := tail[:len(tail)-trailerBytes], tail[len(tail)-trailerBytes:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch ending := string(trailer[4:]); {
	case ending == EncryptedMagic:
		refuseEncryption()
	case ending != Magic:
		fault.Fail(pushdown.DataLoss, "not a Parquet file, or a truncated one: it does not end with %q", Magic)
	case length > size-trailerBytes-int64(len(Magic)):
		fault.Damaged("the footer claims %d bytes of a file of %d", length, size)
	case length > MaxFooterBytes:
		fault.Fail(pushdown.ResourceExhausted, "the Parquet footer has %d bytes, over the limit of 256 MiB; split the file", length)
	}
	encoded := make([]byte, length)
	missing := max(len(encoded)-len(tail), 0)
	copy(encoded[missing:], tail[len(tail)-(len(encoded)-missing):])
	if missing > 0 {
		ReadFully(r, encoded[:missing], size-trailerBytes-length)
	}
	return encoded
}

func refuseEncryption() {
	fault.Fail(pushdown.Unimplemented, "encrypted Parquet files are not supported; serve a decrypted copy")
}

func decodeFooter(encoded []byte) (meta fileMetadata) {
	if _, err := DecodeThrift(encoded, &meta); errors.Is(err, errThriftSize) {
		fault.Fail(pushdown.ResourceExhausted, "the Parquet footer has over the limit of %d entries; split the file", maxThriftItems)
	} else if err != nil {
		fault.Damaged("the footer cannot be decoded: %v", err)
	}
	return meta
}

func parseFooter(encoded []byte, dataEnd int64) *Footer {
	meta := decodeFooter(encoded)
	if meta.Encryption != nil {
		refuseEncryption()
	}
	parsed := schemaOf(meta, len(encoded))
	leaves := parsed.leaves
	f := &Footer{Serial: serials.Add(1), Root: parsed.root, Stored: parsed.arrow, DataEnd: dataEnd, origin: originOf(&meta)}
	f.Measured = slices.DeleteFunc(slices.Clone(leaves), func(l *Leaf) bool { return !f.isTypedByValues(l) })
	var rows int64
	for _, group := range meta.Groups {
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows || len(group.Chunks) != len(leaves) {
			fault.Damaged("a row group has %d rows and %d of %d columns", group.Rows, len(group.Chunks), len(leaves))
		}
		f.groups = append(f.groups, placeGroup(group, leaves, dataEnd))
		f.Chunks = append(f.Chunks, group.Chunks)
		f.FirstRows = append(f.FirstRows, rows)
		rows += group.Rows
	}
	if meta.Rows != rows && meta.Rows != 0 { // some writers leave the total unset
		fault.Damaged("the footer counts %d rows but its row groups hold %d", meta.Rows, rows)
	}
	const bytesPerNode = 512
	f.size = int64(len(encoded) + len(meta.Schema)*bytesPerNode + len(meta.Groups)*len(leaves)*int(unsafe.Sizeof(Chunk{})))
	return f
}

func placeGroup(group groupMetadata, leaves []*Leaf, dataEnd int64) format.Unit {
	placed := format.Unit{Rows: group.Rows}
	for i := range group.Chunks {
		c := &group.Chunks[i]
		switch {
		case c.OtherFile != "":
			fault.Fail(pushdown.Unimplemented, "this Parquet file only summarizes others; serve the data files")
		case group.Rows == 0:
		case c.Start() < int64(len(Magic)) || c.Meta.CompressedSize <= 0 || c.Meta.CompressedSize > dataEnd-c.Start():
			fault.Damaged("column %q lies outside the file", leaves[i].Name)
		case c.Meta.Values < group.Rows || leaves[i].MaxRep == 0 && c.Meta.Values != group.Rows:
			fault.Damaged("column %q has %d values for %d rows", leaves[i].Name, c.Meta.Values, group.Rows)
		}
		if i == 0 || c.Start() < placed.Offset {
			placed.Offset = c.Start()
		}
		placed.Bytes += c.Meta.CompressedSize
	}
	return placed
}

// Size is roughly the memory that f holds.
func (f *Footer) Size() int64 { return f.size }

// Units lists the row groups in file order.
func (f *Footer) Units() []format.Unit { return f.groups }

// ColumnBytes is the uncompressed size of a column or field in a row group.
func (f *Footer) ColumnBytes(group int, path pushdown.Path) int64 {
	found, _ := f.Root.Find(path)
	if found == nil {
		return 0
	}
	return found.bytesIn(f.Chunks[group])
}

func ReadFully(r io.ReaderAt, dst []byte, offset int64) {
	n, err := r.ReadAt(dst, offset)
	switch {
	case n == len(dst) && (err == nil || errors.Is(err, io.EOF)):
	case pushdown.CodeOf(err) != pushdown.Internal:
		fault.Raise(err)
	case err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		// The cause is left out, so that it cannot pass for the end of the rows.
		fault.Fail(pushdown.DataLoss, "the file is truncated: it ends before byte %d", offset+int64(len(dst)))
	default:
		fault.Fail(pushdown.Unavailable, "cannot read the file: %w", err)
	}
}

// Reading is how one table reads its files.
type Reading struct {
	Calendar
	// Cast, if set, has the columns whose types the user chose. They may be rounded to
	// floats, and read as any other type that holds them.
	Cast *arrow.Schema
}

// With returns a view of f whose statistics and readers follow one table.
func (f *Footer) With(reading Reading) *Footer {
	if reading == f.reading {
		return f
	}
	view := *f
	view.reading = reading
	return &view
}
