package duck

/*
#include <stdint.h>
#include <stdlib.h>

extern void flightgateBind(void *);
extern void flightgateInit(void *);
extern void flightgateInitThread(void *);
extern void flightgateProduce(void *, void *);
extern void flightgateRelease(void *);
*/
import "C"

import (
	"runtime/cgo"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

func registerScanFunction(conn *connection, owner *Executor, name string) error {
	function := duckdb.CreateTableFunction()
	defer duckdb.DestroyTableFunction(&function)
	index := duckdb.CreateLogicalType(duckdb.TypeInteger)
	defer duckdb.DestroyLogicalType(&index)
	boolean := duckdb.CreateLogicalType(duckdb.TypeBoolean)
	defer duckdb.DestroyLogicalType(&boolean)
	duckdb.TableFunctionSetName(function, name)
	duckdb.TableFunctionAddParameter(function, index)
	duckdb.TableFunctionAddNamedParameter(function, engine.FilteredParameter, boolean)
	duckdb.TableFunctionSetExtraInfo(function, pin(owner), C.flightgateRelease)
	duckdb.TableFunctionSetBind(function, C.flightgateBind)
	duckdb.TableFunctionSetInit(function, C.flightgateInit)
	duckdb.TableFunctionSetLocalInit(function, C.flightgateInitThread)
	duckdb.TableFunctionSetFunction(function, C.flightgateProduce)
	if duckdb.RegisterTableFunction(conn.conn, function) == duckdb.StateError {
		return pushdown.Errorf(pushdown.Internal, "cannot register the scan function")
	}
	return nil
}

// pin gives C something to hold a Go value by, until flightgateRelease.
func pin(value any) unsafe.Pointer {
	cell := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(cell) = cgo.NewHandle(value)
	return cell
}

func pinned[T any](cell unsafe.Pointer) T { return (*cgo.Handle)(cell).Value().(T) }

//export flightgateRelease
func flightgateRelease(cell unsafe.Pointer) {
	switch value := pinned[any](cell).(type) {
	case *scanThread:
		_ = guarded(value.close) // its rows have all been taken, or the query has failed
	case boundScan:
		value.plan.scans.add(value.index, -1)
	}
	(*cgo.Handle)(cell).Delete()
	C.free(cell)
}

// guarded keeps a panic from unwinding into DuckDB.
func guarded(work func() error) (err error) {
	defer pushdown.Recover(&err)
	return work()
}

//export flightgateBind
func flightgateBind(handle unsafe.Pointer) {
	info := duckdb.BindInfo{Ptr: handle}
	if err := guarded(func() error {
		var client duckdb.ClientContext
		duckdb.TableFunctionGetClientContext(info, &client)
		defer duckdb.DestroyClientContext(&client)
		index := duckdb.BindGetParameter(info, 0)
		defer duckdb.DestroyValue(&index)
		scan := boundScan{plan: pinned[*Executor](duckdb.BindGetExtraInfo(info)).planOn(client), index: int(duckdb.GetInt32(index))}
		if filtered := duckdb.BindGetNamedParameter(info, engine.FilteredParameter); filtered.Ptr != nil {
			scan.filtered = true
			duckdb.DestroyValue(&filtered)
		}
		scan.declare(info)
		scan.plan.scans.add(scan.index, +1)
		duckdb.BindSetBindData(info, pin(scan), C.flightgateRelease)
		return nil
	}); err != nil {
		duckdb.BindSetError(info, err.Error())
	}
}

//export flightgateInit
func flightgateInit(handle unsafe.Pointer) {
	info := duckdb.InitInfo{Ptr: handle}
	scan := pinned[boundScan](duckdb.InitGetBindData(info))
	if err := guarded(func() error { scan.plan.running.planned(); return nil }); err != nil {
		scan.plan.running.fail(err)
	}
	duckdb.InitSetMaxThreads(info, duckdb.IdxT(max(1, scan.input().Parts)))
	duckdb.InitSetInitData(info, pin(&scanPass{}), C.flightgateRelease)
}

//export flightgateInitThread
func flightgateInitThread(handle unsafe.Pointer) {
	info := duckdb.InitInfo{Ptr: handle}
	scan := pinned[boundScan](duckdb.InitGetBindData(info))
	duckdb.InitSetInitData(info, pin(scan.newThread()), C.flightgateRelease)
}

//export flightgateProduce
func flightgateProduce(handle, chunk unsafe.Pointer) {
	info := duckdb.FunctionInfo{Ptr: handle}
	thread := pinned[*scanThread](duckdb.FunctionGetLocalInitData(info))
	if err := guarded(func() error {
		return thread.produce(pinned[*scanPass](duckdb.FunctionGetInitData(info)), duckdb.DataChunk{Ptr: chunk})
	}); err != nil {
		thread.running.fail(err)
		duckdb.FunctionSetError(info, "a scan failed")
	}
}
