// Flightgate serves tables over Arrow Flight SQL, and queries them.
//
// This package holds flags and wiring; docs/cli.md is its manual. The commands'
// work is done beneath internal: daemon for serve, shell for query, check and demo.
package main
