// Package explain shows a plan to people: what each scan took, and the remainder as a
// tree of operators in the user's own names, each with the reason that it was not pushed.
//
// The tree is made from the remainder's SQL, so it shows what runs whichever rules wrote
// that. [Analyze] lays DuckDB's profile of a run over it.
package explain
