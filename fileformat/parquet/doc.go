// Package parquet reads Parquet files into Arrow batches.
//
// [ReadFooter] parses a file's metadata once. [NewReader] then rules out row
// groups by their statistics and bloom filters, and pages by the page index.
// It walks the remaining rows a window at a time: each filter decodes its own
// columns for the rows still standing, and the other columns are decoded for
// the survivors alone. A page with no survivor is never decompressed.
//
// Columns are found by name, ignoring case. One that the file lacks is NULL,
// and a narrower type widens to the table's.
//
// Limits: a footer of 256 MiB, 64 levels of nesting, and a page of 1 GiB or
// 2^27 values. Encrypted files and the LZO codec are refused.
package parquet
