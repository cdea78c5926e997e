// Package planner turns a bound query into scans and a remainder, and those into tasks.
//
// [Prepare] has the binder print the query as regular SQL, and lifts that into a
// [logical] plan. Each largest part of it that one source takes as a tree becomes one
// table (compose.go). Rules then move the work that sits directly on each table into
// that table's scan, and note the keys through which one side of a join can narrow
// the other. What is left is printed once, as the remainder. [Plan.Split] lists the
// scans' splits and divides them among tasks.
//
// Nothing is held until Split, after which the caller must lease or release the
// plan's Snapshots.
package planner
