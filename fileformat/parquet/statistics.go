package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// trust says which of a leaf's statistics mean what they should.
type trust struct {
	bounds bool // the current fields, and the page index
	// signedBounds are the deprecated fields, which compare everything as signed.
	signedBounds bool
	nullCounts   bool
}

func judgeStatistics(leaves []*leaf, meta *fileMetadata) {
	arrowVersion := arrowMajorVersion(meta.CreatedBy)
	for i, l := range leaves {
		signed := !l.isBytes() && !l.unsigned
		ordered := signed && len(meta.ColumnOrders) == 0
		if len(meta.ColumnOrders) == len(leaves) {
			order := meta.ColumnOrders[i]
			ordered = order.TypeDefined != nil || order.TotalFloat != nil && l.natural.Kind.IsFloat()
			signed = signed && ordered
		}
		// Arrow misordered binary decimals before 4, and undercounted NULLs before 6.
		misordered := l.unordered || l.decimal && l.isBytes() && arrowVersion < 4
		// A NaN in a dictionary page hides other values from parquet-go's bounds.
		misordered = misordered || l.natural.Kind.IsFloat() && strings.Contains(meta.CreatedBy, "parquet-go")
		l.trust = trust{
			bounds: ordered && !misordered, signedBounds: signed && !misordered,
			// Writers disagree on whether the field of a NULL struct counts.
			nullCounts: arrowVersion >= 6 && !l.underOptional,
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

// Summary holds the aggregates of a column that statistics prove.
type Summary struct {
	// Min and Max are NULL if the column has no values.
	Min, Max   pushdown.Value
	HasMinMax  bool
	NonNull    int64
	HasNonNull bool
}

// Bounds returns what is certain of a column in a row group, in the table's
// type. A column that the file lacks is all NULL.
func (f *Footer) Bounds(group int, path pushdown.Path, as pushdown.Type) pushdown.Bounds {
	c, missing := f.conversionAt(path, as)
	if c == nil {
		return pushdown.Bounds{AllNull: missing}
	}
	return c.bounds(f.statisticsOf(group, c.from), f.groups[group].Rows)
}

// Exact returns those of MIN, MAX and COUNT that are known without reading.
func (f *Footer) Exact(group int, path pushdown.Path, as pushdown.Type) Summary {
	empty := Summary{Min: pushdown.NullValue(as), Max: pushdown.NullValue(as), HasMinMax: true, HasNonNull: true}
	c, missing := f.conversionAt(path, as)
	rows := f.groups[group].Rows
	switch {
	case missing || rows == 0:
		return empty
	case c == nil:
		return Summary{}
	}
	stats := f.statisticsOf(group, c.from)
	bounds := c.bounds(stats, rows)
	if bounds.AllNull {
		return empty
	}
	var summary Summary
	if nulls, ok := c.from.nullCount(stats, rows); ok {
		summary.NonNull, summary.HasNonNull = rows-nulls, true
	}
	if bounds.Min != nil && c.occur(stats, bounds) {
		summary.Min, summary.Max, summary.HasMinMax = *bounds.Min, *bounds.Max, true
	}
	return summary
}

// occur reports whether the bounds are the least and greatest of the values.
func (c *conversion) occur(stats *statistics, bounds pushdown.Bounds) bool {
	switch {
	case stats.MinExact.Valid && !stats.MinExact.V, stats.MaxExact.Valid && !stats.MaxExact.V:
		return false
	case c.from.natural.Kind.IsFloat(): // a bound of zero may have either sign
		return bounds.NoNaN && bounds.Min.Float() != 0 && bounds.Max.Float() != 0
	case c.to.Kind.IsBytes():
		return stats.MinExact.V && stats.MaxExact.V
	}
	return true
}

func (f *Footer) statisticsOf(group int, l *leaf) *statistics {
	return &f.chunks[group][l.index].Meta.Statistics
}

func (f *Footer) conversionAt(path pushdown.Path, as pushdown.Type) (c *conversion, missing bool) {
	found, ok := f.root.find(path)
	if found == nil || !ok || found.leaf == nil {
		return nil, found == nil
	}
	return f.convert(found.leaf, as), false
}

func (l *leaf) nullCount(stats *statistics, rows int64) (int64, bool) {
	nulls := stats.Nulls.V
	switch {
	case l.maxDef == 0:
		return 0, true
	case !stats.Nulls.Valid || nulls < 0 || nulls > rows:
		return 0, false
	case nulls == rows: // no undercount, unless bounds say there are values
		return nulls, len(stats.Max) == 0 && len(stats.SignedMax) == 0
	}
	return nulls, l.trust.nullCounts
}

func (c *conversion) bounds(stats *statistics, rows int64) pushdown.Bounds {
	nulls, counted := c.from.nullCount(stats, rows)
	bounds := pushdown.Bounds{
		NoNulls: counted && nulls == 0, AllNull: counted && nulls == rows,
		NoNaN: !c.from.natural.Kind.IsFloat() || stats.NaNs.Valid && stats.NaNs.V == 0,
	}
	switch trust := c.from.trust; {
	case bounds.AllNull, stats.Nulls.Valid && stats.Nulls.V == rows:
	case trust.bounds && stats.Min != nil && stats.Max != nil:
		bounds.Min, bounds.Max = c.decodeBounds(stats.Min, stats.Max)
	case trust.signedBounds:
		bounds.Min, bounds.Max = c.decodeBounds(stats.SignedMin, stats.SignedMax)
	}
	return bounds
}

// decodeBounds returns both bounds, or neither if they make no sense.
func (c *conversion) decodeBounds(storedMin, storedMax []byte) (least, greatest *pushdown.Value) {
	least, greatest = c.decodeBound(storedMin), c.decodeBound(storedMax)
	if least == nil || greatest == nil || least.Compare(*greatest) > 0 {
		return nil, nil
	}
	return least, greatest
}

func (c *conversion) decodeBound(raw []byte) *pushdown.Value {
	from := c.from
	if from.width > 0 && len(raw) != from.width || from.decimal && len(raw) == 0 ||
		from.physical == format.Boolean && raw[0] > 1 {
		return nil
	}
	// Rebasing keeps the order of dates, but not of timestamps.
	if c.rebase.mode != corrected && from.physical == format.Int64 && c.isAncient(int64(binary.LittleEndian.Uint64(raw))) {
		return nil
	}
	if value, ok := c.asStored(raw); ok {
		return &value
	}
	stored, converted := vector{width: from.width}, vector{width: c.width}
	defer stored.reset()
	defer converted.reset()
	err := attempt(func() {
		stored.appendBytes(raw)
		c.append(&converted, &stored)
	})
	if err != nil {
		return nil
	}
	value := valueOf(c.to, converted.at(0))
	if c.to.Kind.IsFloat() && math.IsNaN(value.Float()) {
		return nil
	}
	return &value
}

// asStored reads the commonest bounds, which need no conversion. Planning reads
// two for each row group.
func (c *conversion) asStored(raw []byte) (pushdown.Value, bool) {
	switch kind := c.to.Kind; {
	case c.to != c.from.natural || c.apply != nil:
	case c.from.physical == format.Int64 && kind == pushdown.BigInt:
		return pushdown.IntValue(c.to, int64(binary.LittleEndian.Uint64(raw))), true
	case c.from.physical == format.Int32 && (kind == pushdown.Integer || kind == pushdown.Date):
		return pushdown.IntValue(c.to, int64(int32(binary.LittleEndian.Uint32(raw)))), true
	}
	return pushdown.Value{}, false
}
