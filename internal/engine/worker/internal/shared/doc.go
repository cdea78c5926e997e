// Package shared is the memory that the server and one worker both map. Each writes
// one half, and can only read the other.
//
// It only saves copies: what does not fit lives on the heap, and crosses by socket.
package shared
