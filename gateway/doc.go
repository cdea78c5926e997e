// Package gateway serves a catalog over Arrow Flight SQL.
//
// GetFlightInfo hands a statement to the caller's session, and seals each
// endpoint of the plan into a ticket. DoGet opens a ticket and lends each
// batch's buffers to gRPC, which copies them once, into its write buffer. A
// stream ends with OK only after its last row.
//
// Tickets and prepared statements carry all that they need, so any [Server]
// with the same sources and state folder honours them. Sessions belong to one
// server.
//
// Cancelling a call, or dropping its connection, ends its work and frees its
// memory. A panic fails the one call.
package gateway
