// Package catalog resolves names to tables. Each source is one catalog, and
// the first is the default. It knows sources only through package pushdown.
//
// A [Catalog] is immutable and safe for concurrent use. It does not own its
// sources: whoever opened them closes them.
package catalog
