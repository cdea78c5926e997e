// Package terminal links a command to its user: remarks, errors, the log,
// prompts and signals. What it prints is escaped, since it may quote data.
package terminal
