// Package refresh keeps a value that is made from listings, such as a table's files,
// up to date at little cost. Concurrent lookups share one load, which runs in the
// source's [Background], so that no query's cancel ends it for the others.
package refresh
