// Package shell runs statements in one session of a server and writes their
// results, from a script or at a prompt. The caller owns the session. Ending
// the context cancels the running statement.
package shell
