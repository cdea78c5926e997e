// Package source serves the tables of any [dialect.Dialect]. A dialect's Open
// function ends by calling [New].
package source
