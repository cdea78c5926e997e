// Package arrow15 tests bin/flightgate with a client built on Arrow 15. It is a
// module of its own because one program cannot link two versions of Flight.
package arrow15
