// Package partitioning holds the pure rules for cutting tables into parts:
// reading Hive's key=value folders, and packing splits into endpoints.
package partitioning
