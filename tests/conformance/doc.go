// Package conformance checks that a source gives DuckDB's answers.
//
// Every query goes through a Flight SQL client on loopback, with pushdown on
// and off and with one and many endpoints. Its names, types and rows must match
// those from native DuckDB tables that hold the same rows; where DuckDB fails,
// the gateway must too.
//
// A source joins by calling [Run] with a [Fixture], which stores the suite's
// tables and declares what the source pushes. For cases of its own it fills a
// [Native], calls [Serve] and uses [Gateway.Check].
//
// Generated queries are seeded: FLIGHTGATE_SEED=N picks other tables and
// queries. [RunRandom] checks a sample of them, and [Soak] as many as asked.
package conformance
