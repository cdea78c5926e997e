package meta

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// The properties in which writers note their own schema, for the types that Parquet lacks.
const (
	ArrowNote = "ARROW:schema"
	sparkNote = "org.apache.spark.sql.parquet.row.metadata"
)

// duration annotates an integer that counts a unit of time, or months if that is zero.
type duration struct {
	pq.IntType
	unit time.Duration
}

// category annotates text that has an order of its own.
type category struct{ pq.StringType }

// notedColumn is what a note says of a column.
type notedColumn struct {
	variant bool
	ordered bool
	leaves  []*duration // nil for any other type
}

// notedSchema has the columns that a note has news of, by name.
type notedSchema struct {
	note    pq.KeyValue
	columns map[string]notedColumn
}

// lastNote spares parsing the same note for each file of a table.
var lastNote atomic.Pointer[notedSchema]

// applyNotes annotates the schema. A note that does not fit it, as one that another
// writer copied may not, is passed over.
func applyNotes(root element, properties []pq.KeyValue) {
	for _, note := range properties {
		if note.Key != ArrowNote && note.Key != sparkNote {
			continue
		}
		noted := lastNote.Load()
		if noted == nil || noted.note != note {
			noted = parseNote(note)
			lastNote.Store(noted)
		}
		for _, column := range root.children {
			if news, ok := noted.columns[column.Name]; ok {
				news.apply(column)
			}
		}
	}
}

func (n notedColumn) apply(column element) {
	if n.variant && len(column.children) > 0 {
		column.LogicalType.Value = &pq.VariantType{}
	}
	if _, isText := column.LogicalType.Value.(*pq.StringType); n.ordered && isText {
		column.LogicalType.Value = &category{}
	}
	leaves := column.leaves()
	for i := 0; len(leaves) == len(n.leaves) && i < len(leaves); i++ {
		e, noted := leaves[i], n.leaves[i]
		if _, isInteger := e.LogicalType.Value.(*pq.IntType); noted == nil || !isInteger && e.LogicalType.Value != nil {
			continue
		}
		if noted.unit != 0 && e.Type.V == pq.Int64 || noted.unit == 0 && e.Type.V == pq.Int32 {
			e.LogicalType.Value = noted
		}
	}
}

func (e element) leaves() (all []element) {
	if len(e.children) == 0 {
		return []element{e}
	}
	for _, child := range e.children {
		all = append(all, child.leaves()...)
	}
	return all
}

func parseNote(note pq.KeyValue) *notedSchema {
	parsed := &notedSchema{note, map[string]notedColumn{}}
	add := func(name string, column notedColumn) {
		if column.variant || column.ordered || cmp.Or(column.leaves...) != nil {
			parsed.columns[name] = column
		}
	}
	if note.Key == ArrowNote {
		for _, field := range arrowFields(note.Value) {
			dictionary, ok := field.Type.(*arrow.DictionaryType)
			add(field.Name, notedColumn{ordered: ok && dictionary.Ordered, leaves: arrowLeaves(field.Type)})
		}
		return parsed
	}
	var schema struct{ Fields []map[string]any }
	_ = json.Unmarshal([]byte(note.Value), &schema) // Spark also does without one that is damaged
	for _, field := range schema.Fields {
		name, _ := field["name"].(string)
		add(name, notedColumn{variant: field["type"] == "variant", leaves: sparkLeaves(field["type"])})
	}
	return parsed
}

func arrowFields(encoded string) []arrow.Field {
	message, _ := base64.StdEncoding.DecodeString(encoded)
	reader, err := pushdown.Recovering(func() (*ipc.Reader, error) {
		return ipc.NewReader(bytes.NewReader(message), ipc.WithMetadataSizeLimit(int64(len(message))), ipc.WithBodySizeLimit(1))
	})
	if err != nil {
		return nil
	}
	defer reader.Release()
	return reader.Schema().Fields()
}

func arrowLeaves(of arrow.DataType) (leaves []*duration) {
	switch t := of.(type) {
	case *arrow.DurationType:
		return []*duration{{unit: t.Unit.Multiplier()}}
	case *arrow.DictionaryType:
		return arrowLeaves(t.ValueType)
	case arrow.ExtensionType:
		return arrowLeaves(t.StorageType())
	case arrow.NestedType:
		for _, member := range t.Fields() {
			leaves = append(leaves, arrowLeaves(member.Type)...)
		}
		return leaves
	}
	return []*duration{nil}
}

func sparkLeaves(of any) (leaves []*duration) {
	name, _ := of.(string)
	nested, _ := of.(map[string]any)
	switch {
	case strings.HasPrefix(name, "interval year"), name == "interval month":
		return []*duration{{}}
	case strings.HasPrefix(name, "interval "):
		return []*duration{{unit: time.Microsecond}}
	case nested["type"] == "array":
		return sparkLeaves(nested["elementType"])
	case nested["type"] == "map":
		return append(sparkLeaves(nested["keyType"]), sparkLeaves(nested["valueType"])...)
	case nested["type"] == "udt":
		return sparkLeaves(nested["sqlType"])
	case nested["type"] == "struct":
		members, _ := nested["fields"].([]any)
		for _, each := range members {
			member, _ := each.(map[string]any)
			leaves = append(leaves, sparkLeaves(member["type"])...)
		}
		return leaves
	}
	return []*duration{nil}
}
