// Package check tries a configuration as a server would use it, and prints a
// verdict on each part. It opens no port, reads no row, and closes the sources
// that it opens.
package check
