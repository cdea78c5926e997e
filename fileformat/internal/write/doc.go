// Package write puts rows into a file table. It checks the write against the table, has
// package fanout encode the rows into each partition's files, and adds them to
// a transaction's draft of the table. Before files are replaced, it makes sure that nothing
// goes with them that the statement did not see.
//
// A [Writer] serves one goroutine and must be closed. It fails when its context ends.
package write
