// Package plan is what the planner gives and an endpoint's reader takes: scans with
// the work that they were offered, their splits, and the remainder over them.
//
// It is plain data. An [Endpoint] travels in a ticket, and any process with the same
// sources can read it. It holds SQL that is run on trust, so a client must get it sealed.
package plan
