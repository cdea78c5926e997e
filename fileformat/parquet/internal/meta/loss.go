package meta

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/pushdown"
)

// CheckLossless returns a [*format.Loss] if a file's footer says something that its
// rows, as they are read, do not. It reads the footer again, since a cached one keeps
// no properties.
func CheckLossless(r io.ReaderAt, size int64) error {
	var meta fileMetadata
	var root element
	err := fault.Attempt(func() {
		meta = decodeFooter(readFooterBytes(r, size))
		root = (&schemaParser{rest: meta.Schema}).tree("", 0)
	})
	if err != nil {
		return err
	}
	if loss := lossInSchema(root, meta.CreatedBy); loss != nil {
		return loss
	}
	for _, property := range meta.Properties {
		if loss := lossInProperty(property); loss != nil {
			return loss
		}
	}
	return nil
}

func lossInSchema(group element, createdBy string) *format.Loss {
	names := map[string]bool{}
	for _, e := range group.children {
		if names[pushdown.FoldName(e.Name)] {
			return &format.Loss{Column: e.path, What: "the name of another, and is read under a new one"}
		}
		names[pushdown.FoldName(e.Name)] = true
		if what := lossInType(e, createdBy); what != "" {
			return &format.Loss{Column: e.path, What: what}
		}
		if loss := lossInSchema(e, createdBy); loss != nil {
			return loss
		}
	}
	return nil
}

func lossInType(e element, createdBy string) string {
	const unread = "a Parquet type, such as GEOMETRY or BSON, that is read as plain bytes"
	switch logical := e.LogicalType.Value.(type) {
	case *pq.VariantType:
		return "VARIANT values, which are not written"
	case *pq.TimeType:
		if logical.IsAdjustedToUTC && strings.HasPrefix(createdBy, "DuckDB") { // others set the flag on every time
			return "times with a zone, which are read without it"
		}
	case nil, *pq.DecimalType, *pq.StringType, *pq.EnumType, *pq.JsonType, *pq.UUIDType, *pq.Float16Type, *pq.DateType,
		*pq.TimestampType, *pq.IntType, *pq.NullType, *pq.ListType, *pq.MapType:
	default:
		return unread
	}
	if e.converted(deprecated.Bson) {
		return unread
	}
	return ""
}

// sparkMeaning finds the types that Spark stores as plain numbers, structs and text.
var sparkMeaning = regexp.MustCompile(`"(type|elementType|keyType|valueType)":"(udt"|variant"|interval )|"__COLLATIONS"`)

// lossInProperty passes over metadata that it cannot decode, as its readers do.
func lossInProperty(property pq.KeyValue) *format.Loss {
	switch property.Key {
	case "geo":
		var geo struct {
			Column string `json:"primary_column"`
		}
		if json.Unmarshal([]byte(property.Value), &geo) == nil && geo.Column != "" {
			return &format.Loss{Column: geo.Column, What: "GeoParquet geometries, which are read without their coordinate system"}
		}
	case sparkNote:
		var schema struct{ Fields []json.RawMessage }
		_ = json.Unmarshal([]byte(property.Value), &schema)
		for _, field := range schema.Fields {
			var named struct{ Name string }
			if sparkMeaning.Match(field) && json.Unmarshal(field, &named) == nil {
				return &format.Loss{Column: named.Name, What: "a Spark interval, variant, collation or user-defined type, which is not written"}
			}
		}
	case ArrowNote:
		for _, field := range arrowFields(property.Value) {
			if what := lossInArrowField(field); what != "" {
				return &format.Loss{Column: field.Name, What: what}
			}
		}
	}
	return nil
}

func lossInArrowField(field arrow.Field) string {
	extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	var members []arrow.Field
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		extension = t.ExtensionName()
	case *arrow.DictionaryType:
		if t.Ordered {
			return "ordered categories, which are read without their order"
		}
		members = []arrow.Field{{Type: t.ValueType}}
	case arrow.NestedType:
		members = t.Fields()
	}
	if !slices.Contains([]string{"", "arrow.uuid", "arrow.json"}, extension) { // those two have types in Parquet
		return "the Arrow extension type " + pushdown.QuoteName(extension) + ", which is read as what stores it"
	}
	for _, member := range members {
		if what := lossInArrowField(member); what != "" {
			return what
		}
	}
	return ""
}
