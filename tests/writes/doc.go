// Package writes tests that writes to file tables are all or nothing, whatever
// fails and whoever else reads or writes.
package writes
