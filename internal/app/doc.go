// Package app is the server beneath its protocols. It builds the services, and
// authenticates, admits, counts and logs each call. A protocol goes through it
// in this order:
//
//  1. [App.Call] surrounds the whole call.
//  2. [App.Identify] turns credentials into a caller.
//  3. [App.Open] finds the caller's session.
//  4. [App.Plan] admits a statement, and seals each endpoint into a ticket.
//  5. [App.Redeem] and [App.Read], in a later call, send one ticket's rows.
//
// An App owns its state folder and its services until [App.Close], but not the
// catalog's sources. Every method stops its work when its context ends.
package app
