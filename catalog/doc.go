// Package catalog resolves names to tables. Each source is one catalog, and
// the first is the default. It knows sources only through package pushdown.
//
// Every call takes a principal, and answers within its grants. grants.go matches
// grants to names, rules.go combines their filters and masks, and footprints.go
// follows guarded rows to the other names that they may have.
//
// A [Catalog] is safe for concurrent use, and [Catalog.Replace] swaps its sources
// and policy at once. It does not own its sources: whoever opened them closes
// them. A call that asks a source ends with its context.
package catalog
