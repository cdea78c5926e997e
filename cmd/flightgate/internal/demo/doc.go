// Package demo makes sample data, and shows a first query on it.
package demo
