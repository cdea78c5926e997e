// Package harness starts gateways for the Go suites, and connects to them. The
// databases, buckets and brokers behind a gateway come from package services.
//
// [Serve] runs a gateway in the test's own process, where the race detector and
// a checked allocator see it. [Start] runs the real program, for tests that kill
// it or measure it from outside. Both listen on free ports of 127.0.0.1:
//
//	server := harness.Serve(t, harness.Options{Mounts: []catalog.Mount{{Name: "lake", Source: lake}}})
//	server.Dial(t).Want("SELECT count(*) FROM orders", "3")
//
// Whatever a test starts here is stopped when that test ends, and its calls are
// cancelled just before. A failure to stop cleanly fails the test.
package harness
