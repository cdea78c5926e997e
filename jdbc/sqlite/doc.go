// Package sqlite serves the tables and views of a SQLite file.
//
// SQLite lets any column hold any value. Before a statement filters, groups or
// sorts on a column, the column is checked against its declared type, so the
// statement itself can be plain SQL that indexes serve.
package sqlite
