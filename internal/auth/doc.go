// Package auth says who is asking. Every lookup, plan and ticket belongs to a
// [Principal]. An [Authenticator] turns passwords, tokens and certificates into
// one, and a [Policy] holds the grants that package catalog applies.
//
// Nothing here needs closing. A check returns when its context ends, but a
// password's hashing goes on, so that hanging up saves a guesser nothing.
package auth
