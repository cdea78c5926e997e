package flight

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"flightgate/internal/app"
	"flightgate/internal/query/result"
)

// row has a value for each column of a listing, in Arrow's JSON form.
type row []any

// listing is the answer to a metadata command.
type listing struct {
	schema *arrow.Schema
	rows   func(context.Context, app.Client) ([]row, error)
}

// inTransaction makes a listing see the writes of its client's transaction.
func (l listing) inTransaction() listing {
	return listing{l.schema, func(ctx context.Context, client app.Client) ([]row, error) {
		return app.Browse(ctx, client, func() ([]row, error) { return l.rows(ctx, client) })
	}}
}

func fixedListing(schema *arrow.Schema, rows ...row) listing {
	return listing{schema, func(context.Context, app.Client) ([]row, error) { return rows, nil }}
}

// listingFor reports whether command asks for metadata, and how to answer it.
func (s *service) listingFor(command proto.Message) (listing, bool) {
	switch command := command.(type) {
	case *pb.CommandGetCatalogs:
		return listing{schema_ref.Catalogs, catalogRows}, true
	case *pb.CommandGetDbSchemas:
		return s.schemaListing(command).inTransaction(), true
	case *pb.CommandGetTables:
		return s.tableListing(command).inTransaction(), true
	case *pb.CommandGetTableTypes:
		return fixedListing(schema_ref.TableTypes, row{tableType}, row{viewType}), true
	case *pb.CommandGetPrimaryKeys:
		return s.primaryKeyListing(tableRef{command.Catalog, command.DbSchema, command.GetTable()}).inTransaction(), true
	case *pb.CommandGetImportedKeys:
		return s.foreignKeyListing(tableRef{command.Catalog, command.DbSchema, command.GetTable()}, key.isImported, referencedTable).inTransaction(), true
	case *pb.CommandGetExportedKeys:
		return s.foreignKeyListing(tableRef{command.Catalog, command.DbSchema, command.GetTable()}, key.isExported, ownTable).inTransaction(), true
	case *pb.CommandGetCrossReference:
		return s.crossReferenceListing(command).inTransaction(), true
	case *pb.CommandGetSqlInfo:
		return listing{schema_ref.SqlInfo, func(_ context.Context, client app.Client) ([]row, error) {
			return s.sqlInfoRows(client, command.GetInfo()), nil
		}}, true
	case *pb.CommandGetXdbcTypeInfo:
		return fixedListing(schema_ref.XdbcTypeInfo, typeInfoRows(command.DataType)...), true
	}
	return listing{}, false
}

// listingBatchBytes is where a listing's batches are cut, measured as JSON.
const listingBatchBytes = 1 << 20

func (l listing) send(ctx context.Context, client app.Client, sink result.Sink) error {
	rows, err := l.rows(ctx, client)
	if err != nil {
		return err
	}
	if err := sink.Start(l.schema); err != nil {
		return err
	}
	var pending bytes.Buffer
	for i, values := range rows {
		named := make(map[string]any, len(values))
		for column, value := range values {
			named[l.schema.Field(column).Name] = value
		}
		if err := json.NewEncoder(&pending).Encode(named); err != nil {
			return err
		}
		if pending.Len() >= listingBatchBytes || i == len(rows)-1 {
			if err := l.flush(&pending, sink); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l listing) flush(lines *bytes.Buffer, sink result.Sink) error {
	defer lines.Reset()
	batch, _, err := array.RecordFromJSON(heap, l.schema, lines, array.WithMultipleDocs())
	if err != nil {
		return err
	}
	defer batch.Release()
	return sink.Write(batch)
}
