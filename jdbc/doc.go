// Package jdbc holds the options of the sources that serve SQL databases. Each
// database has a package below this one, with an Open function.
//
// The name follows Spark's JDBC source, whose options these resemble. The
// drivers are written in Go.
package jdbc
