package protocol

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"google.golang.org/grpc/codes"

	"flightgate/gateway"
)

func TestCatalogCommands(t *testing.T) {
	c := serveLake(t).dial(t)
	c.wantRows(c.all(c.GetCatalogs(c.ctx)), "faults", "lake")
	c.wantRows(c.all(c.GetTableTypes(c.ctx)), "TABLE", "VIEW")
	c.wantRows(c.all(c.GetDBSchemas(c.ctx, &flightsql.GetDBSchemasOpts{})), "faults,main", "lake,main", "lake,sales")
	c.wantRows(c.all(c.GetDBSchemas(c.ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("s%")})), "lake,sales")
	c.wantRows(c.all(c.GetTables(c.ctx, &flightsql.GetTablesOpts{Catalog: new("lake")})), "lake,main,events,TABLE", "lake,sales,orders,TABLE")
	c.wantRows(c.all(c.GetTables(c.ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: new("e_%s"), TableTypes: []string{"TABLE"}})),
		"faults,main,endless,TABLE", "lake,main,events,TABLE")
	c.wantRows(c.all(c.GetTables(c.ctx, &flightsql.GetTablesOpts{TableTypes: []string{"VIEW"}})))
	c.wantRows(c.all(c.GetTables(c.ctx, &flightsql.GetTablesOpts{Catalog: new("absent")})))

	table := flightsql.TableRef{Table: "events"}
	c.wantRows(c.all(c.GetPrimaryKeys(c.ctx, table)))
	c.wantRows(c.all(c.GetImportedKeys(c.ctx, table)))
	c.wantRows(c.all(c.GetExportedKeys(c.ctx, table)))
	c.wantRows(c.all(c.GetCrossReference(c.ctx, table, table)))
	described, err := c.GetPrimaryKeysSchema(c.ctx)
	check(t, err)
	if got := c.schemaIn(described.Schema); !got.Equal(schema_ref.PrimaryKeys) {
		t.Errorf("got %v", got)
	}
}

// tableSchemas returns what GetTables says of each table, by name.
func (c client) tableSchemas() map[string]*arrow.Schema {
	c.t.Helper()
	schemas := map[string]*arrow.Schema{}
	for _, row := range c.all(c.GetTables(c.ctx, &flightsql.GetTablesOpts{IncludeSchema: true})).rows {
		values := strings.Split(row, ",")
		serialized, err := base64.StdEncoding.DecodeString(values[4])
		check(c.t, err)
		schemas[values[2]] = c.schemaIn(serialized)
	}
	return schemas
}

func TestBrokenTableOrSourceHidesNoOther(t *testing.T) {
	lake := newLake(t)
	writeFile(t, filepath.Join(lake, "broken.parquet"), "PAR1 and no more")
	s := serve(t, lake, gateway.Options{})
	c := s.dial(t)
	schemas := c.tableSchemas()
	c.wantColumns(schemas["orders"], "id BIGINT, name VARCHAR")
	c.wantColumns(schemas["broken"], "")
	c.wantColumns(schemas["unopenable"], "")
	if name, _ := schemas["orders"].Field(0).Metadata.GetValue(flightsql.TypeNameKey); name != "BIGINT" {
		t.Errorf("got type name %q", name)
	}
	s.faults.down.Store(true)
	if schemas := c.tableSchemas(); len(schemas) != 3 {
		t.Errorf("with a source down, got %v", schemas)
	}
	c.wantRows(c.all(c.GetDBSchemas(c.ctx, &flightsql.GetDBSchemasOpts{Catalog: new("faults")})), "faults,main")
	_, err := c.fetch(c.GetPrimaryKeys(c.ctx, flightsql.TableRef{Catalog: new("faults"), Table: "endless"}))
	c.wantError(err, codes.Unavailable, "the source is down")
	_, err = c.fetch(c.GetTables(c.ctx, &flightsql.GetTablesOpts{Catalog: new("faults")}))
	c.wantError(err, codes.Unavailable, "the source is down")
}

// sqlInfo returns each id's union member, holding its one value.
func (c client) sqlInfo(ids ...flightsql.SqlInfo) map[int]arrow.Array {
	c.t.Helper()
	info, err := c.GetSqlInfo(c.ctx, ids)
	check(c.t, err)
	reader, err := c.DoGet(c.ctx, info.Endpoint[0].Ticket)
	check(c.t, err)
	defer reader.Release()
	got := map[int]arrow.Array{}
	for reader.Next() {
		names, values := reader.RecordBatch().Column(0).(*array.Uint32), reader.RecordBatch().Column(1).(*array.DenseUnion)
		for i, id := range names.Values() {
			at := int64(values.ValueOffset(i))
			got[int(id)] = array.NewSlice(values.Field(values.ChildID(i)), at, at+1)
		}
	}
	check(c.t, reader.Err())
	return got
}

func TestSqlInfoHasTheTypesJDBCNeeds(t *testing.T) {
	c := serveLake(t).dial(t)
	got := c.sqlInfo()
	for want, spans := range map[arrow.Type][][2]int{
		arrow.STRING: {{0, 2}, {504, 504}, {513, 514}, {529, 531}},
		arrow.LIST:   {{508, 512}},
		arrow.BOOL:   {{3, 5}, {515, 516}, {518, 521}, {523, 524}, {527, 527}, {532, 532}, {536, 537}, {539, 539}, {556, 556}, {563, 563}, {565, 566}, {572, 576}},
		arrow.INT32:  {{8, 8}, {522, 522}, {525, 526}, {528, 528}, {533, 535}, {538, 538}, {540, 540}, {564, 564}, {567, 571}},
		arrow.INT64:  {{541, 555}, {557, 562}},
		arrow.MAP:    {{517, 517}},
	} {
		for _, span := range spans {
			for id := span[0]; id <= span[1]; id++ {
				if value := got[id]; value == nil || value.DataType().ID() != want {
					t.Errorf("id %d: got %v, want a %s", id, value, want)
				}
			}
		}
	}
	if got := fmt.Sprint(c.sqlInfo(1, 6, 10, 557, 9999)); got != `map[1:["1.2.3"] 10:[false] 557:[1048576]]` {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsUnsupportedSaysSo(t *testing.T) {
	c := serveLake(t).dial(t)
	if got := fmt.Sprint(c.sqlInfo(5, 8, 509, 510, 511, 512, 563)); got != "map[5:[false] 8:[0] 509:[[]] 510:[[]] 511:[[]] 512:[[]] 563:[false]]" {
		t.Errorf("got %s", got)
	}
	_, err := c.BeginTransaction(c.ctx)
	c.wantError(err, codes.Unimplemented, "autocommit")
	_, err = c.ExecuteSubstrait(c.ctx, flightsql.SubstraitPlan{})
	c.wantError(err, codes.Unimplemented, "Substrait")
	_, err = c.PrepareSubstrait(c.ctx, flightsql.SubstraitPlan{})
	c.wantError(err, codes.Unimplemented, "Substrait")
	for _, sql := range []string{"SELECT {fn UCASE('a')}", "SELECT { D '2024-01-01' }", "SELECT {ts'2024-01-01 00:00:00'}"} {
		c.wantFailure(sql, codes.Unimplemented, "JDBC escapes")
	}
	c.wantQuery("SELECT {d : 1}.d, '{fn x}'", "1,{fn x}")
}

func TestTypeInfoNamesRealTypes(t *testing.T) {
	c := serveLake(t).dial(t)
	var casts []string
	for _, row := range c.all(c.GetXdbcTypeInfo(c.ctx, nil)).rows {
		name, _, _ := strings.Cut(row, ",")
		casts = append(casts, "NULL::"+name)
	}
	if got := c.query("SELECT " + strings.Join(casts, ", ")); got.schema.NumFields() != 26 {
		t.Errorf("got %v", got.schema)
	}
	c.wantRows(c.all(c.GetXdbcTypeInfo(c.ctx, new(int32(91)))),
		"DATE,91,10,DATE ',',(null),1,false,2,(null),false,(null),DATE,(null),(null),9,1,(null),(null)")
}
