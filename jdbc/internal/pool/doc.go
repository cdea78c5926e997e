// Package pool bounds a database source's connections, and lends them to
// statements ([Pool]) and to the transactions of whole queries ([Snapshot]).
//
// It cannot deadlock, though clients read their endpoints in any order. No borrower
// waits for a second connection. And none waits long for its consumer while a
// connection is wanted: its reader then runs the statement to the end, and holds
// the rows in memory or in a file.
//
// A connection whose work failed or was cancelled is closed, never lent again. The
// exception is that of a transaction which writes; see [Sharing].
package pool
