// Package bind turns a user's text into a [Query]: a checked tree that names only
// tables which the user may read, with its result's columns.
//
// Each table is resolved once, to a snapshot, and DuckDB's binder is given an empty
// shadow of it. Views and streams are inlined, paths become tables, and parameters
// become constants. No binder is held while a source is asked, since a source may
// be slow. A Query belongs to its caller.
package bind
