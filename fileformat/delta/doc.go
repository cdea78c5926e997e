// Package delta is the table format Delta Lake. It replays a table's log, from the
// newest checkpoint on, into the schema and the data files with their partition values
// and statistics, and lists the commits between two versions. It opens no data file,
// and refuses a table that needs a reader feature which it lacks.
//
// Snapshots hold nothing open, and a load ends with its context.
package delta
