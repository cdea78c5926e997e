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

	"flightgate/tests/harness"
)

func TestCatalogCommands(t *testing.T) {
	c := serveLake(t).Dial(t)
	c.All(c.GetCatalogs(c.Ctx)).Want(t, "faults", "lake")
	c.All(c.GetTableTypes(c.Ctx)).Want(t, "TABLE", "VIEW")
	c.All(c.GetDBSchemas(c.Ctx, &flightsql.GetDBSchemasOpts{})).Want(t, "faults,main", "lake,main", "lake,sales")
	c.All(c.GetDBSchemas(c.Ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("s%")})).Want(t, "lake,sales")
	c.All(c.GetTables(c.Ctx, &flightsql.GetTablesOpts{Catalog: new("lake")})).Want(t, "lake,main,events,TABLE", "lake,sales,orders,TABLE")
	c.All(c.GetTables(c.Ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: new("e_%s"), TableTypes: []string{"TABLE"}})).Want(t,
		"faults,main,endless,TABLE", "lake,main,events,TABLE")
	c.All(c.GetTables(c.Ctx, &flightsql.GetTablesOpts{TableTypes: []string{"VIEW"}})).Want(t)
	c.All(c.GetTables(c.Ctx, &flightsql.GetTablesOpts{Catalog: new("absent")})).Want(t)

	table := flightsql.TableRef{Table: "events"}
	c.All(c.GetPrimaryKeys(c.Ctx, table)).Want(t)
	c.All(c.GetImportedKeys(c.Ctx, table)).Want(t)
	c.All(c.GetExportedKeys(c.Ctx, table)).Want(t)
	c.All(c.GetCrossReference(c.Ctx, table, table)).Want(t)
	described, err := c.GetPrimaryKeysSchema(c.Ctx)
	harness.Must(t, err)
	if got := schemaIn(t, described.Schema); !got.Equal(schema_ref.PrimaryKeys) {
		t.Errorf("got %v", got)
	}
}

// tableSchemas returns what GetTables says of each table, by name.
func tableSchemas(c harness.Client) map[string]*arrow.Schema {
	c.T.Helper()
	schemas := map[string]*arrow.Schema{}
	for _, row := range c.All(c.GetTables(c.Ctx, &flightsql.GetTablesOpts{IncludeSchema: true})).Rows() {
		values := strings.Split(row, ",")
		serialized, err := base64.StdEncoding.DecodeString(values[4])
		harness.Must(c.T, err)
		schemas[values[2]] = schemaIn(c.T, serialized)
	}
	return schemas
}

func TestBrokenTableOrSourceHidesNoOther(t *testing.T) {
	lake := newLake(t)
	writeFile(t, filepath.Join(lake, "broken.parquet"), "PAR1 and no more")
	s := serve(t, lake, harness.Options{})
	c := s.Dial(t)
	schemas := tableSchemas(c)
	wantColumns(t, schemas["orders"], "id BIGINT, name VARCHAR")
	wantColumns(t, schemas["broken"], "")
	wantColumns(t, schemas["unopenable"], "")
	if name, _ := schemas["orders"].Field(0).Metadata.GetValue(flightsql.TypeNameKey); name != "BIGINT" {
		t.Errorf("got type name %q", name)
	}
	s.faults.down.Store(true)
	if schemas := tableSchemas(c); len(schemas) != 3 {
		t.Errorf("with a source down, got %v", schemas)
	}
	c.All(c.GetDBSchemas(c.Ctx, &flightsql.GetDBSchemasOpts{Catalog: new("faults")})).Want(t, "faults,main")
	_, err := c.Fetch(c.GetPrimaryKeys(c.Ctx, flightsql.TableRef{Catalog: new("faults"), Table: "endless"}))
	harness.WantStatus(t, err, codes.Unavailable, "the source is down")
	_, err = c.Fetch(c.GetTables(c.Ctx, &flightsql.GetTablesOpts{Catalog: new("faults")}))
	harness.WantStatus(t, err, codes.Unavailable, "the source is down")
}

// sqlInfo returns each id's union member, holding its one value.
func sqlInfo(c harness.Client, ids ...flightsql.SqlInfo) map[int]arrow.Array {
	c.T.Helper()
	info, err := c.GetSqlInfo(c.Ctx, ids)
	harness.Must(c.T, err)
	reader, err := c.DoGet(c.Ctx, info.Endpoint[0].Ticket)
	harness.Must(c.T, err)
	defer reader.Release()
	got := map[int]arrow.Array{}
	for reader.Next() {
		names, values := reader.RecordBatch().Column(0).(*array.Uint32), reader.RecordBatch().Column(1).(*array.DenseUnion)
		for i, id := range names.Values() {
			at := int64(values.ValueOffset(i))
			got[int(id)] = array.NewSlice(values.Field(values.ChildID(i)), at, at+1)
		}
	}
	harness.Must(c.T, reader.Err())
	return got
}

func TestSqlInfoHasTheTypesJDBCNeeds(t *testing.T) {
	c := serveLake(t).Dial(t)
	got := sqlInfo(c)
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
	if got := fmt.Sprint(sqlInfo(c, 1, 6, 10, 557, 9999)); got != `map[1:["1.2.3"] 10:[false] 557:[1048576]]` {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsUnsupportedSaysSo(t *testing.T) {
	c := serveLake(t).Dial(t)
	if got := fmt.Sprint(sqlInfo(c, 5, 8, 509, 510, 511, 512, 563)); got != "map[5:[false] 8:[1] 509:[[]] 510:[[]] 511:[[]] 512:[[]] 563:[true]]" {
		t.Errorf("got %s", got)
	}
	tx, err := c.BeginTransaction(c.Ctx)
	harness.Must(t, err)
	_, err = tx.BeginSavepoint(c.Ctx, "a")
	harness.WantStatus(t, err, codes.Unimplemented, "savepoints")
	_, err = c.ExecuteSubstrait(c.Ctx, flightsql.SubstraitPlan{})
	harness.WantStatus(t, err, codes.Unimplemented, "Substrait")
	_, err = c.PrepareSubstrait(c.Ctx, flightsql.SubstraitPlan{})
	harness.WantStatus(t, err, codes.Unimplemented, "Substrait")
	for _, sql := range []string{"SELECT {fn UCASE('a')}", "SELECT { D '2024-01-01' }", "SELECT {ts'2024-01-01 00:00:00'}"} {
		failsAlone(c, sql, codes.Unimplemented, "JDBC escapes")
	}
	c.Want("SELECT {d : 1}.d, '{fn x}'", "1,{fn x}")
}

func TestTypeInfoNamesRealTypes(t *testing.T) {
	c := serveLake(t).Dial(t)
	var casts []string
	for _, row := range c.All(c.GetXdbcTypeInfo(c.Ctx, nil)).Rows() {
		name, _, _ := strings.Cut(row, ",")
		casts = append(casts, "NULL::"+name)
	}
	if got := c.Query("SELECT " + strings.Join(casts, ", ")); got.Schema.NumFields() != 26 {
		t.Errorf("got %v", got.Schema)
	}
	c.All(c.GetXdbcTypeInfo(c.Ctx, new(int32(91)))).Want(t,
		"DATE,91,10,DATE ',',(null),1,false,2,(null),false,(null),DATE,(null),(null),9,1,(null),(null)")
}
