package duck

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
extern int duckdb_je_mallctl(const char *, void *, size_t *, void *, size_t) __attribute__((weak));
static void trimHeap(void) {
	malloc_trim(0);
	if (duckdb_je_mallctl) duckdb_je_mallctl("arena.4096.purge", 0, 0, 0, 0); // which means every arena
}
#else
static void trimHeap(void) {}
#endif

extern void *duckdb_create_task_state(void *);
extern void duckdb_execute_tasks_state(void *);
*/
import "C"

// Trim returns freed memory to the system, which glibc and DuckDB's jemalloc would keep.
func Trim() { C.trimHeap() }

// lendThreads has goroutines run an instance's tasks for good. Threads of DuckDB's own
// could not call a scan: Go holds them until initialization ends, and a worker runs in it.
func (i *instance) lendThreads(count int) {
	state := C.duckdb_create_task_state(i.db.Ptr)
	for range count {
		go C.duckdb_execute_tasks_state(state)
	}
}
