// Package sqldb moves rows between Arrow batches and database/sql drivers. It uses
// their connections directly, because the source has its own pool and Rows.Scan would
// copy every value.
package sqldb
