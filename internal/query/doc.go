// Package query turns SQL into endpoints, and an endpoint into Arrow batches.
// It knows no gRPC.
//
// [Service.Plan] resolves the tables a query names, has the binder print it as
// regular SQL, offers each table the work that sits directly on it, and keeps
// the rest as the remainder. [Service.Read] rebuilds the scans from an
// endpoint and sends their batches straight to a [Sink], or through an
// executor when there is a remainder. Cancelling its context ends every
// reader before it returns.
package query
