// Package snappy decodes Snappy blocks.
//
// Parquet pages of text and of numbers are long runs of short literals and
// copies in no predictable order, so an ordinary decoder mispredicts a branch for
// most of them. On amd64 this one takes either kind by the same instructions and
// one 16-byte move. See BenchmarkDecode.
package snappy
