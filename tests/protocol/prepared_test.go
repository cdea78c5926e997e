package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

var (
	bigint  = arrow.PrimitiveTypes.Int64
	varchar = arrow.BinaryTypes.String
)

// parameter is a batch of one column, whose values are a JSON array.
func parameter(c harness.Client, dataType arrow.DataType, values string) arrow.RecordBatch {
	c.T.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	harness.Must(c.T, err)
	schema := arrow.NewSchema([]arrow.Field{{Name: "0", Type: dataType, Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
}

func prepare(c harness.Client, sql string) *flightsql.PreparedStatement {
	c.T.Helper()
	prepared, err := c.Prepare(c.Ctx, sql)
	harness.Must(c.T, err)
	return prepared
}

func TestParametersKeepTheirOwnTypes(t *testing.T) {
	c := serveLake(t).Dial(t)
	prepared := prepare(c, "SELECT name FROM events WHERE id = ?")
	wantColumns(t, prepared.DatasetSchema(), "name VARCHAR")
	if fields := prepared.ParameterSchema().Fields(); len(fields) != 1 || !fields[0].Nullable || !arrow.TypeEqual(fields[0].Type, bigint) {
		t.Errorf("got parameters %v", fields)
	}
	union := arrow.DenseUnionOf([]arrow.Field{{Name: "s", Type: varchar}, {Name: "n", Type: bigint}}, []arrow.UnionTypeCode{0, 1})
	for _, tc := range []struct {
		dataType arrow.DataType
		values   string
		want     []string
	}{
		{bigint, "[3]", []string{"c"}},
		{bigint, "[5, 99, 1]", []string{"e", "a"}},
		{bigint, "[null]", nil},
		{arrow.Null, "[null]", nil},
		{arrow.PrimitiveTypes.Float64, "[1.5]", nil},
		{union, "[[1, 4]]", []string{"d"}},
	} {
		prepared.SetParameters(parameter(c, tc.dataType, tc.values))
		c.All(prepared.Execute(c.Ctx)).Want(t, tc.want...)
	}
	harness.Must(t, prepared.Close(c.Ctx))
}

func TestTextParametersStayText(t *testing.T) {
	c := serveLake(t).Dial(t)
	prepared := prepare(c, "SELECT id FROM events WHERE name = $1")
	first, second := parameter(c, varchar, `["it's", "' OR ''='"]`), parameter(c, varchar, `["a\u0000b", "b"]`)
	batches, err := array.NewRecordReader(first.Schema(), []arrow.RecordBatch{first, second})
	harness.Must(t, err)
	prepared.SetRecordReader(batches)
	c.All(prepared.Execute(c.Ctx)).Want(t, "8", "2")
}

func TestBoundHandleWorksOnAnotherServer(t *testing.T) {
	lake, options := newLake(t), harness.Options{StateDir: t.TempDir()}
	c, replica := serve(t, lake, options).Dial(t), serve(t, lake, options).Dial(t)
	prepared := prepare(c, "SELECT name FROM events WHERE id = ?")
	prepared.SetParameters(parameter(c, bigint, "[2]"))
	harness.Must(t, prepared.ExecutePut(c.Ctx))
	replica.All(flightsql.NewPreparedStatement(replica.Client, prepared.Handle()).Execute(c.Ctx)).Want(t, "b")

	_, err := flightsql.NewPreparedStatement(c.Client, []byte("made up")).Execute(c.Ctx)
	harness.WantStatus(t, err, codes.InvalidArgument, "handle")
}

func TestClientThatIgnoresTheBoundHandle(t *testing.T) {
	c := serveLake(t).Dial(t)
	prepared := prepare(c, "SELECT name FROM events WHERE id = ?")
	unbound := flightsql.NewPreparedStatement(c.Client, prepared.Handle())
	for id, want := range map[int]string{1: "a", 2: "b"} {
		prepared.SetParameters(parameter(c, bigint, fmt.Sprintf("[%d]", id)))
		harness.Must(t, prepared.ExecutePut(c.Ctx))
		c.All(unbound.Execute(c.Ctx)).Want(t, want)
	}
	_, err := unbound.Execute(c.Ctx)
	harness.WantStatus(t, err, codes.InvalidArgument, "parameter")
}

func TestParameterLimits(t *testing.T) {
	c := serveLake(t).Dial(t)
	prepared := prepare(c, "SELECT ?")
	for _, batch := range []arrow.RecordBatch{
		parameter(c, varchar, `["`+strings.Repeat("x", 3<<20)+`"]`),
		parameter(c, bigint, "["+strings.Repeat("1,", 10_000)+"1]"),
	} {
		prepared.SetParameters(batch)
		_, err := prepared.Execute(c.Ctx)
		harness.WantStatus(t, err, codes.ResourceExhausted, "10000 rows and 2 MiB")
	}
}

func TestParametersArePushedDownLikeConstants(t *testing.T) {
	c := serveLake(t).Dial(t, asADBC)
	prepared := prepare(c, "EXPLAIN ANALYZE SELECT name FROM events WHERE part = ?")
	prepared.SetParameters(parameter(c, bigint, "[2]"))
	if got := strings.Join(c.All(prepared.Execute(c.Ctx)).Rows(), "\n") + "\n"; !strings.Contains(got, "files_read,1\n") {
		t.Errorf("got %s", got)
	}
}
