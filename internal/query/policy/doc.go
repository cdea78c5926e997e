// Package policy applies row filters and masks, by wrapping a table.
//
// A policy runs in a statement of its own, beneath the user's query. In one statement
// DuckDB would merge the two filters, and the user's could then fail on a hidden row
// and print its value. For the same reason the source is given only those of the
// user's predicates that cannot fail.
package policy
