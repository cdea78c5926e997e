// Package query turns SQL into endpoints, and an endpoint into Arrow batches. It
// knows no protocol.
//
// [Service] only joins the steps, each of which is a package below this one:
//
//	bind     text to a checked tree over resolved tables (with sqltree)
//	planner  that tree to scans and a remainder (with logical)
//	plan     the same as plain data, which a ticket holds
//	lease    how long its snapshots stay open
//	exec     an endpoint to batches
//	result   those batches in the client's types
//	explain  a plan, and what its run measured, for people
//	policy   a table under row filters and masks
//
// Cancelling a call's context ends every reader before the call returns.
package query
