package encode

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// parallelRows is the least that repays a goroutine for each core.
const parallelRows = 4096

// Encoding is the schema and the codec that all files of a write share.
type Encoding struct {
	schema *schema
	codec  codec
	asRead func() (*meta.Footer, error)
}

// New stores each leaf in the given form, where its type allows that.
func New(fields []arrow.Field, forms map[meta.LeafPath]meta.Form, compression string) (*Encoding, error) {
	s, err := newSchema(fields, forms)
	if err != nil {
		return nil, err
	}
	codec, ok := codecs[strings.ToLower(compression)]
	if !ok {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "unknown compression %q; use zstd, snappy, gzip, lz4 or none", compression)
	}
	e := &Encoding{schema: s, codec: codec}
	e.asRead = sync.OnceValues(e.readEmptyFile)
	return e, nil
}

// NewRows implements [format.Encoding].
func (e *Encoding) NewRows() format.Rows {
	last := e.schema.leaves[len(e.schema.leaves)-1]
	return format.Rows{Streams: make(buffer, streamsPerLeaf*(last.index+1))}
}

// Append implements [format.Encoding].
func (e *Encoding) Append(to *format.Rows, columns []arrow.Array, picked []int32) (err error) {
	defer pushdown.Recover(&err)
	for i, column := range e.schema.columns {
		buffer(to.Streams).appendRows(column, columns[i], picked)
	}
	to.Count += len(picked)
	return nil
}

type encodedGroup struct {
	chunks []*chunk
	rows   int
}

// Encode makes a row group, a column to a core.
func (e *Encoding) Encode(from *format.Rows, count int) (format.EncodedUnit, error) {
	waiting, workers := buffer(from.Streams), min(parallel.Cores, 1+count/parallelRows)
	chunks, err := parallel.Map(context.Background(), workers, e.schema.leaves, func(l *leaf) (*chunk, error) {
		taken, rest := waiting.column(l), column{}
		if count < from.Count {
			rest = taken
			taken = l.cutPage(&rest, count).column
		}
		waiting.setColumn(l, rest)
		return encodeChunk(l, e.codec, taken, count), nil
	})
	from.Count -= count
	return encodedGroup{chunks, count}, err
}

// DropsZone reports whether the files have a leaf's column, but other readers will
// not take that leaf's values for instants.
func (e *Encoding) DropsZone(at meta.LeafPath) bool {
	return slices.ContainsFunc(e.schema.columns, func(n *node) bool { return pushdown.SameName(n.name, at.Column()) }) &&
		!slices.ContainsFunc(e.schema.leaves, func(l *leaf) bool { return l.instant && meta.LeafAt(l.path) == at })
}
