// Package inference is what sources share when they take a table's types from a
// sample of its data.
//
// A reader that meets a new column or a wider value beyond the sample adds it to
// [Findings], and fails its query with [Outgrown]. The source merges the findings into
// the table's next snapshot, on every replica, so that query fails only once. No value is
// rounded or dropped to fit.
package inference
