// Package edit changes the rows of a file table, and merges its small files.
//
// An editor (editor.go) is given changes in the order of their rows' addresses. It
// exchanges each file that they fall in for a new one (file.go), a unit at a time and
// several units at once (unit.go). Only columns that change are decoded, unless rows
// leave the unit; the others are copied as they are stored. Rows that are inserted, or
// move to another partition, go to further files (output.go).
package edit
