// Package delta reads the current snapshot of a Delta Lake table from its log:
// the schema, the data files, their partition values and their statistics. It
// opens no data file.
package delta
