// Package daemon runs a gateway as a long-lived server: it listens, applies a
// changed configuration whole or not at all, and drains.
//
// It owns the open sources. One that a reload replaces stays open for as long
// as a query may still read it. Ending the context of [Serve] starts the drain.
package daemon
