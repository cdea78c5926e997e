// Package output writes batches as Parquet files, a set for each partition, in
// bounded memory and with few files open.
package output
