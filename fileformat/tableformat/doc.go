// Package tableformat says what a table format implements: which files are a table
// at one moment, and what is known of them without opening any.
//
// A [Format] detects its tables by a marker folder, and its [Loader] gives a
// [Snapshot]. A snapshot has a [Manifest] of files and a [Schema], and an [Index]
// of it yields the files that may match some filters. That is all that a format
// needs. It may also be a [History], which lists the commits that led to it, for streams.
//
// A new format is one package, and one entry in package fileformat's list.
//
// A table format decodes no rows: its files go to their own [format.Format].
// Snapshots are immutable and shared between queries, and hold nothing open. A load
// ends with its context.
package tableformat
