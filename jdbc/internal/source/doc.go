// Package source serves the tables of any [dialect.Dialect]. A dialect's Open
// function ends by calling [New].
//
// A table is a description that is trusted for a moment, and a scan is a
// [sqlgen.Select] on it, cut into splits where the parts are sure to add up. Reads
// borrow their connections from a [pool.Pool]. A write opens one of its own,
// and decides under the table's lock whether it may go ahead. Cancelling a context
// stops the work on the server too.
package source
