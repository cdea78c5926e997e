package delta

import (
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet"
)

var (
	stringType = arrow.BinaryTypes.String
	numberType = arrow.PrimitiveTypes.Int64
	listType   = arrow.ListOf(stringType)
	mapType    = arrow.MapOf(stringType, stringType)
)

// checkpointColumns are the fields that are read. One that a checkpoint lacks
// is NULL.
var checkpointColumns = map[string]arrow.DataType{
	"add.path": stringType, "add.size": numberType, "add.modificationTime": numberType,
	"add.partitionValues": mapType, "add.stats": stringType, "add.deletionVector.storageType": stringType,
	"remove.path": stringType, "remove.partitionValues": mapType,
	"metaData.schemaString": stringType, "metaData.format.provider": stringType,
	"metaData.partitionColumns": listType, "metaData.configuration": mapType,
	"protocol.minReaderVersion": numberType, "protocol.readerFeatures": listType,
}

func readCheckpoint(ctx context.Context, file io.ReaderAt, size int64, apply func(action) error) error {
	var columns []format.Column
	for name, dataType := range checkpointColumns {
		columns = append(columns, format.Column{Path: strings.Split(name, "."), Field: arrow.Field{Name: name, Type: dataType, Nullable: true}})
	}
	return parquet.ReadColumns(ctx, file, size, columns, func(batch arrow.RecordBatch) error {
		at := row{columns: map[string]arrow.Array{}}
		for i, column := range batch.Columns() {
			at.columns[batch.ColumnName(i)] = column
		}
		for ; at.index < int(batch.NumRows()); at.index++ {
			if err := apply(at.action()); err != nil {
				return err
			}
		}
		return nil
	})
}

// row is a place in a checkpoint. Its values are copies.
type row struct {
	columns map[string]arrow.Array
	index   int
}

func (r row) action() (found action) {
	if r.has("add.path") {
		found.Add = &fileAction{
			Path: r.text("add.path"), Size: r.number("add.size"), ModificationTime: r.number("add.modificationTime"),
			PartitionValues: r.pairs("add.partitionValues"), Stats: r.text("add.stats"),
		}
		if r.text("add.deletionVector.storageType") != "" {
			found.Add.DeletionVector = &struct{}{}
		}
	}
	if r.has("remove.path") {
		found.Remove = &fileAction{Path: r.text("remove.path"), PartitionValues: r.pairs("remove.partitionValues")}
	}
	if r.has("metaData.schemaString") {
		found.Metadata = &metadata{
			SchemaString: r.text("metaData.schemaString"), PartitionColumns: r.list("metaData.partitionColumns"),
			Configuration: r.pairs("metaData.configuration"),
		}
		found.Metadata.Format.Provider = r.text("metaData.format.provider")
	}
	if r.has("protocol.minReaderVersion") {
		found.Protocol = &protocol{r.number("protocol.minReaderVersion"), r.list("protocol.readerFeatures")}
	}
	return found
}

func (r row) has(name string) bool     { return r.columns[name].IsValid(r.index) }
func (r row) text(name string) string  { return textAt(r.columns[name], int64(r.index)) }
func (r row) number(name string) int64 { return r.columns[name].(*array.Int64).Value(r.index) }

func (r row) list(name string) (items []string) {
	column := r.columns[name].(*array.List)
	for i, end := column.ValueOffsets(r.index); i < end; i++ {
		items = append(items, textAt(column.ListValues(), i))
	}
	return items
}

func (r row) pairs(name string) map[string]string {
	column, pairs := r.columns[name].(*array.Map), map[string]string{}
	for i, end := column.ValueOffsets(r.index); i < end; i++ {
		pairs[textAt(column.Keys(), i)] = textAt(column.Items(), i)
	}
	return pairs
}

func textAt(column arrow.Array, index int64) string {
	if column.IsNull(int(index)) {
		return ""
	}
	return strings.Clone(column.(*array.String).Value(int(index)))
}
