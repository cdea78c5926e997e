// Package session holds each client's settings and dispatches its statements.
// It knows no gRPC.
//
// Every client is given a token, which costs the server nothing until the
// client changes a setting. From then on the [Manager] keeps its settings, and
// the token says so: a server that no longer has them refuses the client's
// statements rather than answer them with the defaults.
//
// A setting's value is the first of: what the session set, what the call's
// headers say, the default.
//
// A [Session] lives for one call. The manager owns none of the services it is given.
package session
