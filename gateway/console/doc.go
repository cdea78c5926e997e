// Package console serves the HTTP port: the web console, /metrics and /healthz.
// The page is plain HTML, CSS and ES modules, served as they are written.
//
// The application runs the console's statements. One is cancelled when its
// browser leaves, or when [Server.Drain] runs out of time.
package console
