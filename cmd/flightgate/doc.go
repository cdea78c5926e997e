// Flightgate serves tables over Arrow Flight SQL, and queries them.
//
// This package holds flags, signals and wiring; docs/cli.md is its manual.
package main
