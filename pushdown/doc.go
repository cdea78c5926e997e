// Package pushdown is the contract between the gateway and its sources.
//
// A source implements [Source], [Table] and [Scan], and with those alone it
// answers every query correctly. Each further interface ([Sampler],
// [Filterer], [Aggregator], [Limiter], [Projector]) lets it take over one kind
// of work, which [Offer] proposes in that order. Taking work may change the
// cost of a query and never its answer: the meaning of every [Expr] is the one
// DuckDB gives it.
//
// A [Composer] takes a whole [Tree] of work over several of its tables, and gives
// the result back as one more table.
//
// Scans are immutable and safe for concurrent use. A [Split] is plain data, so
// it can travel in a ticket and be read by another process, which rebuilds the
// scan by offering the same work again. Whoever receives a batch releases it.
package pushdown
