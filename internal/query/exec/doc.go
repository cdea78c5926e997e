// Package exec turns the tasks of an endpoint into Arrow batches, within a budget.
//
// A task's scans go straight to the client, or through an executor when there is
// a remainder. All endpoints of one query share one executor and one budget for
// batches, and a governor divides the server's memory among the queries.
//
// Cancelling the context of a [Reading] ends every reader before its call returns.
package exec
