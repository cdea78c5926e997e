package arrow15

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/flight"
	"github.com/apache/arrow/go/v15/arrow/flight/flightsql"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type client struct {
	*flightsql.Client
	t *testing.T
}

// serve starts a gateway with the table people, and connects to it.
func serve(t *testing.T) client {
	lake := t.TempDir()
	must(0, os.WriteFile(filepath.Join(lake, "people.csv"), []byte("id,name\n1,Ada\n2,Grace\n"), 0o600))
	command := exec.CommandContext(t.Context(), "../../bin/flightgate", "serve", "lake="+lake,
		"--state", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	banner := bufio.NewScanner(must(command.StdoutPipe()))
	must(0, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // killed with the test's context
	for banner.Scan() {
		if _, address, ok := strings.Cut(banner.Text(), "grpc://"); ok {
			c := must(flightsql.NewClient(address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials())))
			t.Cleanup(func() { must(0, c.Close()) })
			return client{c, t}
		}
	}
	t.Fatal("the gateway did not start")
	return client{}
}

// rows reads every endpoint, and joins each row's values with a bar.
func (c client) rows(info *flight.FlightInfo, err error) (rows []string) {
	for _, endpoint := range must(info, err).Endpoint {
		reader := must(c.DoGet(c.t.Context(), endpoint.Ticket))
		for reader.Next() {
			for row := range int(reader.Record().NumRows()) {
				var values []string
				for _, column := range reader.Record().Columns() {
					values = append(values, column.ValueStr(row))
				}
				rows = append(rows, strings.Join(values, "|"))
			}
		}
		must(0, reader.Err())
		reader.Release()
	}
	return rows
}

func (c client) want(got []string, want ...string) {
	c.t.Helper()
	if !slices.Equal(got, want) {
		c.t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryType(t *testing.T) {
	c := serve(t)
	must(c.ExecuteUpdate(t.Context(), "CREATE VIEW every_type AS "+string(must(os.ReadFile("../protocol/testdata/every_type.sql")))))
	for _, compression := range []string{"none", "lz4", "zstd"} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "flightgate-compression", compression)
		c.want(c.rows(c.Execute(ctx, "FROM every_type ORDER BY id")), strings.Join([]string{
			"1|true|-128|-32768|-2147483648|-9223372036854775808|9223372036854775807|255|65535|4294967295|18446744073709551615",
			`1.5|-2.25|1234567.125|zoë|YWJj|00112233-4455-6677-8899-aabbccddeeff|{"a":1}|2024-02-29|12:34:56.789000|12:34:56.789000000`,
			"2024-07-01 12:34:56Z|2024-07-01 12:34:56.789Z|2024-07-01 12:34:56.789012Z|2024-07-01 12:34:56.789012345Z|2024-07-01 12:34:56.789012Z",
			`{"months":1,"days":2,"nanoseconds":3000000000}|[255,null]|[1,2]|{"a":1,"b":"x"}|[{"key":"k","value":1}]`,
		}, "|"), "2"+strings.Repeat("|(null)", 30))
	}
}

func TestCatalog(t *testing.T) {
	c, ctx := serve(t), t.Context()
	c.want(c.rows(c.GetCatalogs(ctx)), "lake")
	c.want(c.rows(c.GetDBSchemas(ctx, &flightsql.GetDBSchemasOpts{})), "lake|main")
	c.want(c.rows(c.GetTables(ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: new("p%")})), "lake|main|people|TABLE")
	c.want(c.rows(c.GetTableTypes(ctx)), "TABLE", "VIEW")
	c.want(c.rows(c.GetPrimaryKeys(ctx, flightsql.TableRef{Table: "people"})))
	c.want(c.rows(c.GetSqlInfo(ctx, []flightsql.SqlInfo{flightsql.SqlInfoFlightSqlServerName})), `0|[0,"Flightgate"]`)
}

func TestParameters(t *testing.T) {
	c := serve(t)
	prepared := must(c.Prepare(t.Context(), "SELECT name FROM people WHERE id = ?"))
	builder := array.NewRecordBuilder(memory.DefaultAllocator, prepared.ParameterSchema())
	for id, want := range map[string][]string{"1": {"Ada"}, "2": {"Grace"}, array.NullValueStr: nil} {
		must(0, builder.Field(0).AppendValueFromString(id))
		prepared.SetParameters(builder.NewRecord())
		c.want(c.rows(prepared.Execute(t.Context())), want...)
	}
	must(0, prepared.Close(t.Context()))
}

func TestCancel(t *testing.T) {
	c := serve(t)
	info := must(c.Execute(t.Context(), "FROM range(1000000000000)"))
	reader := must(c.DoGet(t.Context(), info.Endpoint[0].Ticket))
	defer reader.Release()
	result, err := c.CancelFlightInfo(t.Context(), &flight.CancelFlightInfoRequest{Info: info})
	if err != nil || result.Status != flight.CancelStatusCancelled {
		t.Fatalf("got %v, %v", result.Status, err)
	}
	for reader.Next() {
		continue
	}
	if err := reader.Err(); status.Code(err) != codes.Canceled {
		t.Errorf("got %v", err)
	}
}

func TestErrorNamesItsCause(t *testing.T) {
	_, err := serve(t).Execute(t.Context(), "FROM nobody")
	if status.Code(err) != codes.NotFound || !strings.Contains(err.Error(), `"nobody"`) {
		t.Errorf("got %v", err)
	}
}
