// Package partitioning holds the pure rules for cutting tables into parts: Hive's
// key=value folders, Spark's buckets, ranges of a database's keys, and the packing of
// splits into endpoints. It touches no file and holds no state.
package partitioning
