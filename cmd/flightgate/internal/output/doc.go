// Package output writes a query's result as a table, CSV, JSON, Parquet or
// Arrow, in bounded memory. Text formats keep every digit of every value.
package output
