// Package listing finds the data in plain folders. It walks folders and globs, tells
// data files from notes, backups and writers' bookkeeping, decides which format a
// table's files have, and stops at the tables of formats that keep a log.
//
// In doubt a file belongs to its table: a query that fails by name is better than
// rows that go missing. Every file that is left out is reported with a reason.
// Nothing is cached here, and a walk ends with its context.
package listing
