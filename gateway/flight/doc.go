// Package flight speaks Arrow Flight SQL on behalf of the application: it
// decodes commands, and encodes results, listings and errors.
//
// GetFlightInfo has the application plan a statement, and returns a ticket for
// each endpoint. DoGet has it read one ticket's rows, and hands each batch's
// buffers to gRPC, which copies them once, into its write buffer. A stream ends
// with OK only after its last row.
//
// A call's context ends when its client cancels or leaves. A batch may outlive
// its call, until gRPC has finished with it: see inflight.go.
package flight
