package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, then the magic
	footerGuess    = 16 << 10
	maxFooterBytes = 256 << 20
)

// Footer is a file's metadata. It is immutable and safe for concurrent use.
type Footer struct {
	root      *node
	schema    *arrow.Schema
	groups    []RowGroup
	chunks    [][]chunk // by row group, then leaf
	firstRows []int64
	dataEnd   int64 // where the footer starts
	size      int64
	untyped   bool // some leaf is
	origin    origin
	calendar  Calendar
}

// RowGroup places a row group in its file.
type RowGroup struct {
	Rows int64
	// Offset is that of the first page, and Bytes the compressed size.
	Offset, Bytes int64
}

// ReadFooter reads the metadata of a file of the given size.
func ReadFooter(r io.ReaderAt, size int64) (*Footer, error) {
	var footer *Footer
	err := attempt(func() {
		encoded := readFooterBytes(r, size)
		footer = parseFooter(encoded, size-trailerBytes-int64(len(encoded)))
	})
	return footer, err
}

func readFooterBytes(r io.ReaderAt, size int64) []byte {
	if size < int64(len(magic))+trailerBytes {
		fail(pushdown.DataLoss, "not a Parquet file, or a truncated one: it has only %d bytes", size)
	}
	tail := make([]byte, min(size, footerGuess))
	readFully(r, tail, size-int64(len(tail)))
	tail, trailer := tail[:len(tail)-trailerBytes], tail[len(tail)-trailerBytes:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch ending := string(trailer[4:]); {
	case ending == encryptedMagic:
		refuseEncryption()
	case ending != magic:
		fail(pushdown.DataLoss, "not a Parquet file, or a truncated one: it does not end with %q", magic)
	case length > size-trailerBytes-int64(len(magic)):
		damaged("the footer claims %d bytes of a file of %d", length, size)
	case length > maxFooterBytes:
		fail(pushdown.ResourceExhausted, "the Parquet footer has %d bytes, over the limit of 256 MiB; split the file", length)
	}
	encoded := make([]byte, length)
	missing := max(len(encoded)-len(tail), 0)
	copy(encoded[missing:], tail[len(tail)-(len(encoded)-missing):])
	if missing > 0 {
		readFully(r, encoded[:missing], size-trailerBytes-length)
	}
	return encoded
}

func refuseEncryption() {
	fail(pushdown.Unimplemented, "encrypted Parquet files are not supported; serve a decrypted copy")
}

func parseFooter(encoded []byte, dataEnd int64) *Footer {
	var meta fileMetadata
	if _, err := decodeThrift(encoded, &meta); errors.Is(err, errThriftSize) {
		fail(pushdown.ResourceExhausted, "the Parquet footer has over the limit of %d entries; split the file", maxThriftItems)
	} else if err != nil {
		damaged("the footer cannot be decoded: %v", err)
	}
	if meta.Encryption != nil {
		refuseEncryption()
	}
	markUUIDs(&meta)
	root, leaves := parseSchema(meta.Schema)
	judgeStatistics(leaves, &meta)
	f := &Footer{root: root, schema: arrow.NewSchema(fieldsOf(root.children), nil), dataEnd: dataEnd, origin: originOf(&meta)}
	f.untyped = slices.ContainsFunc(leaves, func(l *leaf) bool { return l.untyped })
	var rows int64
	for _, group := range meta.Groups {
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows || len(group.Chunks) != len(leaves) {
			damaged("a row group has %d rows and %d of %d columns", group.Rows, len(group.Chunks), len(leaves))
		}
		f.groups = append(f.groups, placeGroup(group, leaves, dataEnd))
		f.chunks = append(f.chunks, group.Chunks)
		f.firstRows = append(f.firstRows, rows)
		rows += group.Rows
	}
	if meta.Rows != rows && meta.Rows != 0 { // some writers leave the total unset
		damaged("the footer counts %d rows but its row groups hold %d", meta.Rows, rows)
	}
	const bytesPerNode = 512
	f.size = int64(len(encoded) + len(meta.Schema)*bytesPerNode + len(meta.Groups)*len(leaves)*int(unsafe.Sizeof(chunk{})))
	return f
}

func placeGroup(group groupMetadata, leaves []*leaf, dataEnd int64) RowGroup {
	placed := RowGroup{Rows: group.Rows}
	for i := range group.Chunks {
		c := &group.Chunks[i]
		switch {
		case c.OtherFile != "":
			fail(pushdown.Unimplemented, "this Parquet file only summarizes others; serve the data files")
		case group.Rows == 0:
		case c.start() < int64(len(magic)) || c.Meta.CompressedSize <= 0 || c.Meta.CompressedSize > dataEnd-c.start():
			damaged("column %q lies outside the file", leaves[i].name)
		case c.Meta.Values < group.Rows || leaves[i].maxRep == 0 && c.Meta.Values != group.Rows:
			damaged("column %q has %d values for %d rows", leaves[i].name, c.Meta.Values, group.Rows)
		}
		if i == 0 || c.start() < placed.Offset {
			placed.Offset = c.start()
		}
		placed.Bytes += c.Meta.CompressedSize
	}
	return placed
}

// Schema gives each column the type that DuckDB would.
func (f *Footer) Schema() *arrow.Schema { return f.schema }

// MergeSchema is Schema, except that a column, field or item with no type,
// which holds only NULL and reads as any type, has the type [arrow.Null].
func (f *Footer) MergeSchema() *arrow.Schema {
	if !f.untyped {
		return f.schema
	}
	return arrow.NewSchema(f.root.mergeField().Type.(*arrow.StructType).Fields(), nil)
}

// Size is roughly the memory that f holds.
func (f *Footer) Size() int64 { return f.size }

// RowGroups lists the row groups in file order.
func (f *Footer) RowGroups() []RowGroup { return slices.Clone(f.groups) }

// ColumnBytes is the uncompressed size of a column or field in a row group.
func (f *Footer) ColumnBytes(group int, path pushdown.Path) int64 {
	found, _ := f.root.find(path)
	if found == nil {
		return 0
	}
	return found.bytesIn(f.chunks[group])
}
