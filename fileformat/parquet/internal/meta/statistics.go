package meta

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// trust says which of a leaf's statistics mean what they should.
type trust struct {
	bounds bool // the current fields, and the page index
	// signedBounds are the deprecated fields, which compare everything as signed.
	signedBounds bool
	nullCounts   bool
	// anywhere says that no reader needs to know who wrote the leaf. Readers make up for
	// faults of writers that are older than column orders.
	anywhere bool
}

func judgeStatistics(leaves []*Leaf, meta *fileMetadata) {
	arrowVersion := arrowMajorVersion(meta.CreatedBy)
	for i, l := range leaves {
		signed := !l.IsBytes() && !l.unsigned
		ordered := signed && len(meta.ColumnOrders) == 0
		if len(meta.ColumnOrders) == len(leaves) {
			order := meta.ColumnOrders[i]
			ordered = order.TypeDefined != nil || order.TotalFloat != nil && l.Natural.Kind.IsFloat()
			signed = signed && ordered
		}
		// Arrow misordered binary decimals before 4, and undercounted NULLs before 6.
		misordered := l.unordered || l.decimal && l.IsBytes() && arrowVersion < 4
		// A NaN in a dictionary page hides other values from parquet-go's bounds.
		misordered = misordered || l.Natural.Kind.IsFloat() && strings.Contains(meta.CreatedBy, "parquet-go")
		l.trust = trust{
			bounds: ordered && !misordered, signedBounds: signed && !misordered,
			// Writers disagree on whether the field of a NULL struct counts.
			nullCounts: arrowVersion >= 6 && !l.underOptional,
			anywhere:   len(meta.ColumnOrders) == len(leaves) && arrowVersion >= 6 && (ordered && !misordered || l.unordered),
		}
	}
}

// arrowMajorVersion is that of Arrow's C++ writer, or very high for any other.
func arrowMajorVersion(createdBy string) int {
	if !strings.HasPrefix(createdBy, "parquet-cpp") {
		return math.MaxInt
	}
	var major int
	if _, err := fmt.Sscanf(createdBy, "parquet-cpp-arrow version %d", &major); err != nil {
		return 0
	}
	return major
}

// Bounds returns what is certain of a column in a row group, in the table's
// type. A column that the file lacks is all NULL.
func (f *Footer) Bounds(group int, path pushdown.Path, as pushdown.Type) pushdown.Bounds {
	c, missing := f.conversionAt(path, as)
	if c == nil {
		return pushdown.Bounds{AllNull: missing}
	}
	return c.Bounds(&f.Chunks[group][c.From.Index].Meta.Statistics, f.groups[group].Rows)
}

// Spread implements [format.Footer].
func (f *Footer) Spread(group int, path pushdown.Path) format.Spread {
	found, _ := f.Root.Find(path)
	if found == nil || found.Leaf == nil {
		return format.Spread{}
	}
	rows, stats := f.groups[group].Rows, &f.Chunks[group][found.Leaf.Index].Meta.Statistics
	return format.Spread{Rows: rows, Nulls: min(max(stats.Nulls.V, 0), rows), Distinct: min(max(stats.Distinct.V, 0), rows)}
}

// Exact returns those of MIN, MAX and COUNT that are known without reading.
func (f *Footer) Exact(group int, path pushdown.Path, as pushdown.Type) format.Summary {
	empty := format.Summary{Min: pushdown.NullValue(as), Max: pushdown.NullValue(as), HasMinMax: true, HasNonNull: true}
	c, missing := f.conversionAt(path, as)
	rows := f.groups[group].Rows
	switch {
	case missing || rows == 0:
		return empty
	case c == nil:
		return format.Summary{}
	}
	stats := &f.Chunks[group][c.From.Index].Meta.Statistics
	bounds := c.Bounds(stats, rows)
	if bounds.AllNull {
		return empty
	}
	var summary format.Summary
	if nulls, ok := c.From.nullCount(stats, rows); ok {
		summary.NonNull, summary.HasNonNull = rows-nulls, true
	}
	if bounds.Min != nil && c.occur(stats, bounds) {
		summary.Min, summary.Max, summary.HasMinMax = *bounds.Min, *bounds.Max, true
	}
	return summary
}

// occur reports whether the bounds are the least and greatest of the values.
func (c *Conversion) occur(stats *Statistics, bounds pushdown.Bounds) bool {
	switch {
	case stats.MinExact.Valid && !stats.MinExact.V, stats.MaxExact.Valid && !stats.MaxExact.V:
		return false
	case c.From.Natural.Kind.IsFloat(): // a bound of zero may have either sign
		return bounds.NoNaN && bounds.Min.Float() != 0 && bounds.Max.Float() != 0
	case c.To.Kind.IsBytes():
		return stats.MinExact.V && stats.MaxExact.V && (!c.IsText() || utf8.Valid(bounds.Min.Data) && utf8.Valid(bounds.Max.Data))
	}
	return true
}

func (f *Footer) conversionAt(path pushdown.Path, as pushdown.Type) (c *Conversion, missing bool) {
	found, ok := f.Root.Find(path)
	if found == nil || !ok || found.Leaf == nil {
		return nil, found == nil
	}
	return f.Convert(found.Leaf, as), false
}

func (l *Leaf) nullCount(stats *Statistics, rows int64) (int64, bool) {
	nulls := stats.Nulls.V
	switch {
	case l.MaxDef == 0:
		return 0, true
	case !stats.Nulls.Valid || nulls < 0 || nulls > rows:
		return 0, false
	case nulls == rows: // no undercount, unless bounds say there are values
		return nulls, len(stats.Max) == 0 && len(stats.SignedMax) == 0
	}
	return nulls, l.trust.nullCounts
}

func (c *Conversion) Bounds(stats *Statistics, rows int64) pushdown.Bounds {
	nulls, counted := c.From.nullCount(stats, rows)
	bounds := pushdown.Bounds{
		NoNulls: counted && nulls == 0, AllNull: counted && nulls == rows,
		NoNaN: !c.viaText && (!c.From.Natural.Kind.IsFloat() || stats.NaNs.Valid && stats.NaNs.V == 0),
	}
	switch trust := c.From.trust; {
	case bounds.AllNull, stats.Nulls.Valid && stats.Nulls.V == rows:
	case trust.bounds && stats.Min != nil && stats.Max != nil:
		bounds.Min, bounds.Max = c.decodeBounds(stats.Min, stats.Max)
	case trust.signedBounds:
		bounds.Min, bounds.Max = c.decodeBounds(stats.SignedMin, stats.SignedMax)
	}
	return bounds
}

// decodeBounds returns both bounds, or neither if they make no sense.
func (c *Conversion) decodeBounds(storedMin, storedMax []byte) (least, greatest *pushdown.Value) {
	least, greatest = c.decodeBound(storedMin), c.decodeBound(storedMax)
	if least == nil || greatest == nil || least.Compare(*greatest) > 0 {
		return nil, nil
	}
	return least, greatest
}

func (c *Conversion) decodeBound(raw []byte) *pushdown.Value {
	from := c.From
	if c.viaText || from.Width > 0 && len(raw) != from.Width || from.decimal && len(raw) == 0 ||
		from.Physical == pq.Boolean && raw[0] > 1 {
		return nil
	}
	// Rebasing keeps the order of dates, but not of timestamps.
	if c.rebase.mode != corrected && from.Physical == pq.Int64 && c.isAncient(int64(binary.LittleEndian.Uint64(raw))) {
		return nil
	}
	if value, ok := c.asStored(raw); ok {
		return &value
	}
	stored, converted := vector.Vector{Width: from.Width}, vector.Vector{Width: c.Width}
	defer stored.Reset()
	defer converted.Reset()
	err := fault.Attempt(func() {
		stored.AppendBytes(raw)
		c.Append(&converted, &stored)
	})
	if err != nil {
		return nil
	}
	value := vector.ValueOf(c.To, converted.At(0))
	if c.To.Kind.IsFloat() && math.IsNaN(value.Float()) {
		return nil
	}
	return &value
}

// asStored reads the commonest bounds, which need no conversion. Planning reads
// two for each row group.
func (c *Conversion) asStored(raw []byte) (pushdown.Value, bool) {
	switch kind := c.To.Kind; {
	case c.To != c.From.Natural || c.Apply != nil:
	case c.From.Physical == pq.Int64 && kind == pushdown.BigInt:
		return pushdown.IntValue(c.To, int64(binary.LittleEndian.Uint64(raw))), true
	case c.From.Physical == pq.Int32 && (kind == pushdown.Integer || kind == pushdown.Date):
		return pushdown.IntValue(c.To, int64(int32(binary.LittleEndian.Uint32(raw)))), true
	}
	return pushdown.Value{}, false
}
