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

	"flightgate/gateway"
)

var (
	bigint  = arrow.PrimitiveTypes.Int64
	varchar = arrow.BinaryTypes.String
)

// parameter is a batch of one column, whose values are a JSON array.
func (c client) parameter(dataType arrow.DataType, values string) arrow.RecordBatch {
	c.t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	check(c.t, err)
	schema := arrow.NewSchema([]arrow.Field{{Name: "0", Type: dataType, Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
}

func (c client) prepare(sql string) *flightsql.PreparedStatement {
	c.t.Helper()
	prepared, err := c.Prepare(c.ctx, sql)
	check(c.t, err)
	return prepared
}

func TestParametersKeepTheirOwnTypes(t *testing.T) {
	c := serveLake(t).dial(t)
	prepared := c.prepare("SELECT name FROM events WHERE id = ?")
	c.wantColumns(prepared.DatasetSchema(), "name VARCHAR")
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
		prepared.SetParameters(c.parameter(tc.dataType, tc.values))
		c.wantRows(c.all(prepared.Execute(c.ctx)), tc.want...)
	}
	check(t, prepared.Close(c.ctx))
}

func TestTextParametersStayText(t *testing.T) {
	c := serveLake(t).dial(t)
	prepared := c.prepare("SELECT id FROM events WHERE name = $1")
	first, second := c.parameter(varchar, `["it's", "' OR ''='"]`), c.parameter(varchar, `["a\u0000b", "b"]`)
	batches, err := array.NewRecordReader(first.Schema(), []arrow.RecordBatch{first, second})
	check(t, err)
	prepared.SetRecordReader(batches)
	c.wantRows(c.all(prepared.Execute(c.ctx)), "8", "2")
}

func TestBoundHandleWorksOnAnotherServer(t *testing.T) {
	lake, options := newLake(t), gateway.Options{StateDir: t.TempDir()}
	c, replica := serve(t, lake, options).dial(t), serve(t, lake, options).dial(t)
	prepared := c.prepare("SELECT name FROM events WHERE id = ?")
	prepared.SetParameters(c.parameter(bigint, "[2]"))
	check(t, prepared.ExecutePut(c.ctx))
	c.wantRows(replica.all(flightsql.NewPreparedStatement(replica.Client, prepared.Handle()).Execute(c.ctx)), "b")

	_, err := flightsql.NewPreparedStatement(c.Client, []byte("made up")).Execute(c.ctx)
	c.wantError(err, codes.InvalidArgument, "handle")
}

func TestClientThatIgnoresTheBoundHandle(t *testing.T) {
	c := serveLake(t).dial(t)
	prepared := c.prepare("SELECT name FROM events WHERE id = ?")
	unbound := flightsql.NewPreparedStatement(c.Client, prepared.Handle())
	for id, want := range map[int]string{1: "a", 2: "b"} {
		prepared.SetParameters(c.parameter(bigint, fmt.Sprintf("[%d]", id)))
		check(t, prepared.ExecutePut(c.ctx))
		c.wantRows(c.all(unbound.Execute(c.ctx)), want)
	}
	_, err := unbound.Execute(c.ctx)
	c.wantError(err, codes.InvalidArgument, "parameter")
}

func TestParameterLimits(t *testing.T) {
	c := serveLake(t).dial(t)
	prepared := c.prepare("SELECT ?")
	for _, batch := range []arrow.RecordBatch{
		c.parameter(varchar, `["`+strings.Repeat("x", 3<<20)+`"]`),
		c.parameter(bigint, "["+strings.Repeat("1,", 10_000)+"1]"),
	} {
		prepared.SetParameters(batch)
		_, err := prepared.Execute(c.ctx)
		c.wantError(err, codes.ResourceExhausted, "10000 rows and 2 MiB")
	}
}

func TestParametersArePushedDownLikeConstants(t *testing.T) {
	c := serveLake(t).dial(t, asADBC)
	prepared := c.prepare("EXPLAIN ANALYZE SELECT name FROM events WHERE part = ?")
	prepared.SetParameters(c.parameter(bigint, "[2]"))
	if got := strings.Join(c.all(prepared.Execute(c.ctx)).rows, "\n") + "\n"; !strings.Contains(got, "files_read,1\n") {
		t.Errorf("got %s", got)
	}
}
