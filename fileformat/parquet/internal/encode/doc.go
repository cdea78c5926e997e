// Package encode writes Parquet files, with page indexes and checksums.
//
// Rows are first taken apart into each leaf's levels and plain values, which is how
// they wait and are spilled. [Encoding.Encode] then chooses each column's encoding
// and compresses its pages. Encodings, codecs and Thrift are parquet-go's.
//
// The rest is our own because Arrow's writer takes 2.5 times as long on TPC-H's
// lineitem, for files 27% larger (BenchmarkLineitem in package fanout), and
// parquet-go's gives false bounds to floats beside a NaN.
package encode
