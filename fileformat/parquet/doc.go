// Package parquet is the Parquet file format; see [Format].
//
// A file's footer is parsed once. A reader then rules out row groups by their
// statistics and bloom filters, and pages by the page index.
// It walks the remaining rows a window at a time: each filter decodes its own
// columns for the rows that remain, and the other columns are decoded for
// the survivors alone. A page with no survivor is never decompressed, and a
// dictionary only when an entry is needed. In a chore, a screen may narrow the rows further.
//
// Columns are found by name, ignoring case. One that the file lacks is NULL,
// and a narrower type widens to the table's.
//
// Dates and timestamps that Spark wrote in the Julian calendar are rebased as
// they are decoded.
//
// From remote storage a row group takes at most three rounds of requests: its
// indexes and bloom filters, the filters' columns, then the other columns' pages
// that hold survivors. A reader holds about 64 MiB of such bytes at most, or
// 512 KiB for each column if that is more.
//
// This package chooses what to read, and assembles the batches. Beneath it, meta
// interprets footers, decode reads pages, vector holds the values, and encode writes.
//
// Limits: a footer of 256 MiB or 2^21 entries, 100,000 columns and fields, 64
// levels of nesting, and a page of 1 GiB or 2^27 values. Encrypted files and the
// LZO codec are refused.
package parquet
