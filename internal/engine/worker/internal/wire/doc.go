// Package wire is what the server and a worker say to each other.
//
// A [Link] is their one lasting socket. Over it either side opens a [Lane], a socket
// for one conversation at a time, so a message wakes only the thread that waits for it.
// The server sends a [Request], and the worker answers with any batches and a [Reply].
// For each part of an input, the worker sends a [Scan] and the server answers likewise.
// A side that abandons a conversation closes its lane.
package wire
