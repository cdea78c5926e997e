package meta

import (
	"testing"

	pq "github.com/parquet-go/parquet-go/format"
)

func TestOnlyEqualSchemasAreShared(t *testing.T) {
	plain := func() fileMetadata {
		elements := []pq.SchemaElement{{Name: "root"}, {Name: "n"}}
		elements[0].NumChildren.V, elements[1].Type.V, elements[1].Type.Valid = 1, pq.Int32, true
		elements[1].LogicalType.Value = &pq.IntType{BitWidth: 32, IsSigned: true}
		return fileMetadata{Schema: elements, ColumnOrders: []columnOrder{{TypeDefined: &struct{}{}}}}
	}
	for name, change := range map[string]func(*fileMetadata){
		"nothing":      func(*fileMetadata) {},
		"rows":         func(m *fileMetadata) { m.Rows, m.Groups = 1, []groupMetadata{{Rows: 1}} },
		"sign":         func(m *fileMetadata) { m.Schema[1].LogicalType.Value = &pq.IntType{BitWidth: 32} },
		"repetition":   func(m *fileMetadata) { m.Schema[1].RepetitionType.V = pq.Optional },
		"writer":       func(m *fileMetadata) { m.CreatedBy = "parquet-cpp" },
		"column order": func(m *fileMetadata) { m.ColumnOrders[0].TypeDefined = nil },
		"property":     func(m *fileMetadata) { m.Properties = []pq.KeyValue{{Key: sparkNote}} },
	} {
		first, other := schemaOf(plain(), 0), plain()
		change(&other)
		if shared := schemaOf(other, 0) == first; shared != (name == "nothing" || name == "rows") {
			t.Errorf("with another %s, shared is %v", name, shared)
		}
	}
}
