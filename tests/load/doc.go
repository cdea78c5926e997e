// Package load puts a gateway under mixed clients. Some cancel, stall or
// vanish, while files are added and PostgreSQL restarts. Every finished result
// must have its expected checksum, and every error a fault that explains it.
//
// The test here has 64 of them load the real program, and checks that it then
// gives back what it took. The load lasts 15 seconds unless told otherwise:
//
//	go test ./tests/load -v -timeout 0 -length 10m
//
// The one in inprocess is for the race detector.
package load
