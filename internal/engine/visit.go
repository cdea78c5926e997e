package engine

/*
extern void flightgateVisit(void *, void *, void *);
extern void flightgateRelease(void *);
*/
import "C"

import (
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/pushdown"
)

// visitFunction lends its arguments to Go where they lie. Fetching them as a
// result would copy every string, which costs as much as parsing it.
const visitFunction = "flightgate_visit"

// Texts is a column of strings in DuckDB's memory.
type Texts struct {
	valid validity
	cells []stringCell
}

// At returns a value, which is empty for NULL.
func (t *Texts) At(row int) []byte {
	if t.valid != nil && t.valid[row>>3]&(1<<(row&7)) == 0 {
		return nil
	}
	return t.cells[row].bytes()
}

// visitor takes the rows of a parser's running query.
type visitor struct {
	visit   func(columns []Texts, rows int) error
	failure error
}

func registerVisitFunction(conn *connection, to *visitor) error {
	function := duckdb.CreateScalarFunction()
	defer duckdb.DestroyScalarFunction(&function)
	text, boolean := duckdb.CreateLogicalType(duckdb.TypeVarchar), duckdb.CreateLogicalType(duckdb.TypeBoolean)
	defer duckdb.DestroyLogicalType(&text)
	defer duckdb.DestroyLogicalType(&boolean)
	duckdb.ScalarFunctionSetName(function, visitFunction)
	duckdb.ScalarFunctionSetVarargs(function, text)
	duckdb.ScalarFunctionSetReturnType(function, boolean)
	duckdb.ScalarFunctionSetSpecialHandling(function) // of NULL
	duckdb.ScalarFunctionSetVolatile(function)
	duckdb.ScalarFunctionSetExtraInfo(function, pin(to), C.flightgateRelease)
	duckdb.ScalarFunctionSetFunction(function, C.flightgateVisit)
	if duckdb.RegisterScalarFunction(conn.conn, function) == duckdb.StateError {
		return pushdown.Errorf(pushdown.Internal, "cannot register the visit function")
	}
	return nil
}

//export flightgateVisit
func flightgateVisit(handle, input, output unsafe.Pointer) {
	info, chunk := duckdb.FunctionInfo{Ptr: handle}, duckdb.DataChunk{Ptr: input}
	to := pinned[*visitor](duckdb.ScalarFunctionGetExtraInfo(info))
	if err := guarded(func() error {
		rows, columns := int(duckdb.DataChunkGetSize(chunk)), make([]Texts, duckdb.DataChunkGetColumnCount(chunk))
		for i := range columns {
			vector := duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i))
			columns[i] = Texts{validityOf(vector, rows), vectorData[stringCell](vector, rows)}
		}
		clear(vectorData[bool](duckdb.Vector{Ptr: output}, rows))
		return to.visit(columns, rows)
	}); err != nil {
		to.failure = err
		duckdb.ScalarFunctionSetError(info, "a visit failed")
	}
}
