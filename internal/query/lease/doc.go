// Package lease keeps the snapshots that a plan took open for as long as its
// endpoints are likely to be read, on this replica or another.
//
// [Leases] owns a snapshot from Start on, and releases it when the lease runs out,
// is cancelled, or the server closes.
package lease
