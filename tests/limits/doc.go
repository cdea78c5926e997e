// Package limits tests each limit, the isolation of users, and monitoring,
// through a real server that a configuration file sets up.
package limits
