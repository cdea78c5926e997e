// Package client is the command line's Flight SQL client: one session, whose
// results are read endpoint by endpoint, in order.
package client
