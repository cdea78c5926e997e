// Package transaction finds the transaction that a call belongs to, and keeps those
// that have written from one call to the next.
//
// Transactions follow one another in a line. A session is a line, and a transaction
// that is begun outside any session has a line to itself. How far a line's latest
// transaction has come is its record, in the state folder, where every replica and
// every restart finds it. Each step replaces the record only if it is unchanged, so of a
// commit on one replica and a rollback on another, only one happens.
//
// The record is all there is to a transaction until it writes. Its source's transaction
// is then held by one process, which the record names. Any other that is asked
// to go on with it records it as lost, and says so until the client ends it.
package transaction
