// Package follow streams a file table: it gives each new file once, and stops where it
// cannot be sure of that.
//
// Each listing's new and complete files (discover.go) get the next offsets in the
// stream's source log (log.go), which also remembers every file that was ever found.
// A new file may only hold old rows anew. A table's own commits tell of that
// (history.go, merge.go); in a plain folder, samples of the rows do (compaction.go). What
// then happens is up to the option on_data_loss (loss.go). A look at a table that has
// not changed judges no file again (idle.go).
//
// A stream serves one caller at a time, holds nothing open between calls, and does not
// own its log. Each call ends with its context.
package follow
