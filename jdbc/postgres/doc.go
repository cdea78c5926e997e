// Package postgres serves the tables of a PostgreSQL database, version 12 or
// later. Large tables are read as ranges of their heaps under one snapshot.
package postgres
