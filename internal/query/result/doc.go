// Package result is what a client is promised and sent: the schema of a result, in
// the types that its settings ask for, and batches of that schema in sizes that
// every driver takes.
package result
