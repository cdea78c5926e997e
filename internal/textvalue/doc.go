// Package textvalue gives types to values that come as text: the cells of CSV files, and
// JSON in files and in Kafka.
//
// A [Sample] holds the values of some records. It shows how their file spells numbers and
// dates, and sums up to a [Profile], which is small and merges with those of other
// records. [Infer] turns profiles into a [Schema], whose [Builder] makes Arrow arrays.
//
// A builder takes a value exactly or not at all. If a wider type would hold the value, its
// error is an [*Outgrown], whose profile the caller adds to the table's findings. Any other
// value is a stray: an error of the queries that read its column, and no reason to turn
// the column into text.
package textvalue
