// Package parallel runs one function on many items, a few at a time. It also knows how many
// cores there are, and how to sleep until a cancellation.
//
// After a failure or a cancellation no more items start. Every call waits for
// those that have started, so no work outlives it. A panic becomes an error.
package parallel
