// Package buffers is the process's one pool of byte slices.
//
// Whoever gets a slice owns it until it is put back, and may also just drop it. A
// slice may hold what any query left there, so its owner clears whatever it sends
// on without writing it.
package buffers
