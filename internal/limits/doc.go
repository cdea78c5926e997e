// Package limits states what the server, one user and one query may use.
package limits
