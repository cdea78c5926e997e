// Package cache keeps values that are dear to make, within a bound in bytes for each
// cache, and another for all of them.
//
// A cache decides by how often and how lately a key was used, and may forget
// any value at any time, so it must never hold the only copy of a fact. It
// starts no goroutine and needs no closing. Values are shared between callers.
package cache
