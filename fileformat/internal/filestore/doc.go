// Package filestore opens the files of one source. It keeps paths inside the source,
// counts what is read, checks that a file stayed the version that was listed, and
// caches what was learnt of each version: its footer, its format and how it ends.
//
// Whoever opens a file closes it. Reads end with the context that opened the file.
package filestore
