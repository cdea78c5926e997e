package statistics

import (
	"slices"
	"sync"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/cache"
	"flightgate/pushdown"
)

const (
	// maxColumnBytes keeps offsets in range. Files beyond it go by their footers.
	maxColumnBytes = 1 << 30
	// shapeFactor is the memory of a schema, in times its text.
	shapeFactor = 4
)

// Key names a column in a [Cache]. With no path, its records list each file's shape and units.
type Key struct {
	series *series
	path   string
	as     pushdown.Type
}

// Cache holds the columns of any number of tables.
type Cache = cache.Cache[Key, *Column]

// Shape is a schema that files share.
type Shape struct {
	ID     unique.Handle[string]
	Schema *arrow.Schema
}

// Column is the records of some slots. They hold no pointer, so the collector never looks at them.
type Column struct {
	mu      sync.RWMutex
	starts  []uint32 // by slot: one past where its record starts, or zero
	records []byte

	shapes      []Shape
	shapeAt     map[unique.Handle[string]]int
	shapesBytes int

	charged int64
}

// record returns bytes that start with a slot's, or nil.
func (c *Column) record(slot uint32) []byte {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if int(slot) >= len(c.starts) || c.starts[slot] == 0 {
		return nil
	}
	return c.records[c.starts[slot]-1:]
}

func (c *Column) add(slot uint32, record []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if missing := int(slot) + 1 - len(c.starts); missing > 0 {
		c.starts = slices.Grow(c.starts, missing)[:slot+1]
	}
	if c.starts[slot] == 0 && len(c.records)+len(record) < maxColumnBytes {
		c.starts[slot] = uint32(len(c.records)) + 1
		c.records = append(append(c.records, record...), 0) // so that none is empty
	}
}

func (c *Column) shape(number uint64) Shape {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.shapes[number]
}

func (c *Column) numberOf(shape Shape) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, known := c.shapeAt[shape.ID]
	if !known {
		if at = len(c.shapes); at == 0 {
			c.shapeAt = map[unique.Handle[string]]int{}
		}
		c.shapes, c.shapeAt[shape.ID] = append(c.shapes, shape), at
		c.shapesBytes += cache.EntryBytes + shapeFactor*len(shape.ID.Value())
	}
	return uint64(at)
}

// charge tells the cache of any growth.
func (c *Column) charge(to *Cache, key Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes := int64(4*cap(c.starts) + cap(c.records) + c.shapesBytes); bytes != c.charged {
		c.charged = bytes
		to.Put(key, c, bytes+int64(len(key.path)))
	}
}
