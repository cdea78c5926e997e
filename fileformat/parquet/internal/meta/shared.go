package meta

import (
	"hash/maphash"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/parquet-go/parquet-go/format"
)

// A table's files mostly have one schema, and in a small file's footer that is most of the
// work and of the memory. So footers share the schemas that were parsed last.

// maxSharedBytes bounds what such a schema holds on to: the footer that its names lie in.
const maxSharedBytes = 64 << 10

var (
	recentSchemas [16]atomic.Pointer[schema]
	schemaSeed    = maphash.MakeSeed()
)

// schema is all of a footer that does not depend on its rows. It is immutable.
type schema struct {
	from   fileMetadata // without its row groups
	root   *Node
	leaves []*Leaf
	arrow  *arrow.Schema
}

// schemaOf takes the metadata of a footer of some size.
func schemaOf(meta fileMetadata, size int) *schema {
	var hash maphash.Hash
	hash.SetSeed(schemaSeed)
	for i := range meta.Schema {
		_, _ = hash.WriteString(meta.Schema[i].Name) // which never fails
	}
	recent := &recentSchemas[hash.Sum64()%uint64(len(recentSchemas))]
	if known := recent.Load(); known != nil && known.isOf(&meta) {
		return known
	}
	s := &schema{from: meta}
	s.from.Groups, meta.Schema = nil, slices.Clone(meta.Schema) // parsing changes the elements
	markUUIDs(&meta)
	s.root, s.leaves = parseSchema(&meta)
	judgeStatistics(s.leaves, &meta)
	if s.arrow = arrow.NewSchema(fieldsOf(s.root.Children), nil); size <= maxSharedBytes {
		recent.Store(s)
	}
	return s
}

func (s *schema) isOf(meta *fileMetadata) bool {
	return s.from.CreatedBy == meta.CreatedBy && slices.Equal(s.from.Properties, meta.Properties) &&
		slices.EqualFunc(s.from.ColumnOrders, meta.ColumnOrders, func(a, b columnOrder) bool {
			return (a.TypeDefined == nil) == (b.TypeDefined == nil) && (a.TotalFloat == nil) == (b.TotalFloat == nil)
		}) &&
		slices.EqualFunc(s.from.Schema, meta.Schema, func(a, b pq.SchemaElement) bool {
			own, other := a.LogicalType.Value, b.LogicalType.Value
			a.LogicalType.Value, b.LogicalType.Value = nil, nil
			return a == b && reflect.DeepEqual(own, other)
		})
}
