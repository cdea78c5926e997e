package parquet

// Calendar says how to read the dates and timestamps of files that do not say
// so themselves. Its zero value reads them as they are stored.
type Calendar struct {
	// DatetimeRebase is for DATE and TIMESTAMP columns and Int96Rebase for INT96
	// ones. Each is "legacy", "corrected" (or empty) or "exception". Neither
	// applies to a file whose footer names the version of Spark that wrote it.
	DatetimeRebase, Int96Rebase string
	// Int96Zone turns on Impala's conversion: an INT96 value from any writer but
	// parquet-mr is a wall clock in this IANA zone, and is read as that instant
	// in UTC.
	Int96Zone string
}

// With returns a view of f whose statistics and readers apply calendar.
func (f *Footer) With(calendar Calendar) *Footer {
	if calendar == f.calendar {
		return f
	}
	view := *f
	view.calendar = calendar
	return &view
}
