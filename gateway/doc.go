// Package gateway starts a server for a catalog. It joins the application
// (internal/app) to its two ports: Arrow Flight SQL (package flight) and HTTP
// (package console).
//
// Tickets and prepared statements carry all that they need, so any [Server]
// with the same sources and state folder honours them. Sessions belong to one
// server.
//
// A server does not own its catalog's sources. Cancelling a call, or dropping
// its connection, ends its work and frees its memory. A panic fails the one call.
package gateway
