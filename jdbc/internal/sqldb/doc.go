// Package sqldb reads Arrow batches from database/sql drivers. It uses their
// connections directly, because the source has its own pool and Rows.Scan would
// copy every value.
package sqldb
