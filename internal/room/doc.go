// Package room divides the memory that writers and readers hold outside batches and
// executors, and the disk that takes the rest. A statement draws on the server's
// [Pool] through the [Share] that its context carries.
//
// Memory comes in two kinds, so that no wait can be circular:
//
//   - Rows that wait may be held for any time, as by an upload whose client has stalled,
//     or a write that waits for a lock. So nobody depends on this kind. Who gets none
//     puts its rows in a [File], after a short wait at most.
//   - [Jobs] encode rows and store them. They need no client, lock or connection to end,
//     so it is safe to wait for them, whatever the waiter holds.
//
// A share ends with its statement, so an idle transaction holds nothing here.
package room
