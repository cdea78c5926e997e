// Package hive is the table format of plain folders: a table is the files that a
// listing finds, and its key=value folders are its partitions.
//
// Such folders have no log, so the gateway's own writes go through a journal (package
// journal), which makes them atomic and hides their files until they commit. Other
// tools stay free to add and delete files. A table that turns out to be one folder
// with a log is handed to the format of that log.
//
// A [Transaction] keeps a [Draft] of each table that it opens, and each statement adds
// its files to one through a [Stage].
//
// Listings and writes end with their contexts, but a commit that has begun is finished.
package hive
