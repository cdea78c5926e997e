package flight

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"flightgate/catalog"
	"flightgate/internal/app"
	"flightgate/internal/query"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

const (
	tableType = "TABLE"
	viewType  = "VIEW"
	// browseWithin is how long a listing waits for one answer from a source.
	browseWithin = 15 * time.Second
)

// catalogsNamed lists the catalogs in order; all of them if name is nil.
func catalogsNamed(client app.Client, name *string) []string {
	names := client.Catalog().Names(client.Principal())
	slices.Sort(names)
	return slices.DeleteFunc(names, func(other string) bool { return name != nil && !strings.EqualFold(*name, other) })
}

func catalogRows(_ context.Context, client app.Client) (rows []row, _ error) {
	for _, name := range catalogsNamed(client, nil) {
		rows = append(rows, row{name})
	}
	return rows, nil
}

// browse asks a source for something. Most listings go on without it if that fails, as
// a broken table or source must not hide the others. Querying it shows the error.
func browse[T any](ctx context.Context, s *service, what string, ask func(context.Context) (T, error)) (zero T, _ error) {
	limited, cancel := context.WithTimeout(ctx, browseWithin)
	defer cancel()
	answer, err := pushdown.Recovering(func() (T, error) { return ask(limited) })
	if err == nil {
		return answer, nil
	}
	if ctx.Err() == nil {
		s.app.Log.Warn().Str("name", what).Err(err).Msg("cannot be read for a listing")
	}
	return zero, err
}

func (s *service) tablesIn(ctx context.Context, client app.Client, catalogName string) ([]catalog.Listed, error) {
	return browse(ctx, s, catalogName, func(ctx context.Context) ([]catalog.Listed, error) {
		return client.Catalog().List(ctx, client.Principal(), catalogName)
	})
}

func (s *service) schemaListing(command *pb.CommandGetDbSchemas) listing {
	return listing{schema_ref.DBSchemas, func(ctx context.Context, client app.Client) (rows []row, _ error) {
		who, wanted := client.Principal(), newPattern(command.DbSchemaFilterPattern)
		for _, catalogName := range catalogsNamed(client, command.Catalog) {
			// A source that fails still has its default schema: tools ask each catalog as they connect.
			var schemas []string
			_, _ = browse(ctx, s, catalogName, func(ctx context.Context) (_ any, err error) {
				schemas, err = client.Catalog().Schemas(ctx, who, catalogName)
				return nil, err
			})
			for _, schema := range schemas {
				if wanted.matches(schema) {
					rows = append(rows, row{catalogName, schema})
				}
			}
		}
		return rows, ctx.Err()
	}}
}

func (s *service) tableListing(command *pb.CommandGetTables) listing {
	schema := schema_ref.Tables
	if command.GetIncludeSchema() {
		schema = schema_ref.TablesWithIncludedSchema
	}
	return listing{schema, func(ctx context.Context, client app.Client) ([]row, error) {
		return s.tableRows(ctx, client, command)
	}}
}

func (s *service) tableRows(ctx context.Context, client app.Client, command *pb.CommandGetTables) (rows []row, _ error) {
	settings, err := client.Settings(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := s.tablesMatching(ctx, client, command)
	if err != nil {
		return nil, err
	}
	listed := client.Catalog().Listing(client.Principal())
	for _, table := range tables {
		values := row{table.name[0], table.name[1], table.name[2], table.kind}
		if command.GetIncludeSchema() && ctx.Err() == nil {
			values = append(values, serialize(s.columnsOf(ctx, client, listed, settings, table.name...)))
		}
		rows = append(rows, values)
	}
	return rows, ctx.Err()
}

type listedTable struct {
	name []string // catalog, schema and table
	kind string
}

// tablesMatching fails with a catalog that the filter names, where no tables would be a wrong answer.
func (s *service) tablesMatching(ctx context.Context, client app.Client, filter *pb.CommandGetTables) (tables []listedTable, _ error) {
	types := filter.GetTableTypes()
	schemas, names := newPattern(filter.DbSchemaFilterPattern), newPattern(filter.TableNameFilterPattern)
	for _, catalogName := range catalogsNamed(client, filter.Catalog) {
		listed, err := s.tablesIn(ctx, client, catalogName)
		if err != nil && filter.Catalog != nil {
			return nil, err
		}
		for _, table := range listed {
			kind := tableType
			if table.IsView {
				kind = viewType
			}
			// information_schema calls a table BASE TABLE.
			isWanted := len(types) == 0 || slices.Contains(types, kind) || !table.IsView && slices.Contains(types, "BASE TABLE")
			if isWanted && schemas.matches(table.Schema) && names.matches(table.Table) {
				tables = append(tables, listedTable{[]string{catalogName, table.Schema, table.Table}, kind})
			}
		}
	}
	return tables, nil
}

// columnsOf gives no columns for a table that cannot be read.
func (s *service) columnsOf(ctx context.Context, client app.Client, listed *catalog.Listing, settings plan.Settings, name ...string) *arrow.Schema {
	columns, _ := browse(ctx, s, strings.Join(name, "."), func(ctx context.Context) (*arrow.Schema, error) {
		entry, err := listed.Resolve(ctx, name...)
		if err != nil {
			return nil, err
		}
		if entry.Table != nil {
			return result.TableSchema(entry.Table, entry.FullName(), settings.Types), nil
		}
		view, err := session.Parse(query.SelectAll(name...))
		if err != nil {
			return nil, err
		}
		description, err := client.Describe(ctx, view, nil)
		return description.Schema, err
	})
	return orEmpty(columns)
}
