// Package arrays assembles Arrow arrays from buffers that a reader fills itself, which
// is several times faster than Arrow's builders.
package arrays
