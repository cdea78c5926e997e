// Package source serves the tables of any [dialect.Dialect]. A dialect's Open
// function ends by calling [New].
//
// A table is a description that is trusted for a moment, and a scan is a
// [sqlgen.Select] on it, cut into splits where the parts are sure to add up. Reads
// borrow their connections from a [pool.Pool]. Every change is made by a transaction,
// which opens a connection of its own, and decides under the table's lock whether it may go
// ahead. It reads through a second source, whose pool is that one connection.
// Cancelling a context stops the work on the server too.
package source
