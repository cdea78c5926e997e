package engine

import "context"

// Engine lends binders and executors. It is safe for concurrent use.
type Engine interface {
	// Binder's calls take turns with those of other users.
	Binder(user string) Binder
	// Borrow lends an executor until its Return. It waits only for memory, as in the queue.
	Borrow(ctx context.Context, threads Threads) (Executor, error)
	// BorrowBriefly is for a short statement whose caller may hold an executor. It
	// never waits for one that Borrow lent.
	BorrowBriefly(ctx context.Context) (Executor, error)
	// Resident measures the server and its workers.
	Resident() Resident
	// FunctionKind classifies one of DuckDB's scalar functions.
	FunctionKind(name string) FunctionKind
	// IsAggregate reports whether a function or macro may combine rows. Its first
	// call is slow.
	IsAggregate(name string) bool
	// Close ends the idle workers, and others as they come back.
	Close()
}

// Resident is the memory that the system has given the server and its workers.
type Resident struct {
	// Spare is the part of Bytes that idle workers hold, and would give up.
	Bytes, Spare int64
	Workers      int
}

// FunctionKind says what a call may depend on besides its arguments.
type FunctionKind int

// The kinds. The zero value covers aggregates, macros and unknown names.
const (
	OtherFunction FunctionKind = iota
	Pure                       // its arguments alone
	PerQuery                   // the query's start, as now() does
	Volatile                   // each call
)

// Constant overrides a function without arguments, such as current_user, so
// that it describes the gateway and not DuckDB.
type Constant struct {
	Function string `json:"function"`
	Text     string `json:"text"`
}
