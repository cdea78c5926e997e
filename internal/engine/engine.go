package engine

// Engine lends binders and executors. It is safe for concurrent use.
type Engine interface {
	// Binder's calls take turns with those of other users.
	Binder(user string) Binder
	// Borrow lends an executor until its Return. It never waits for one.
	Borrow(threads Threads) (Executor, error)
	// FunctionKind classifies one of DuckDB's scalar functions.
	FunctionKind(name string) FunctionKind
	// IsAggregate reports whether a function or macro may combine rows. Its first
	// call is slow.
	IsAggregate(name string) bool
	// Close frees the idle instances, and others as they come back.
	Close()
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
