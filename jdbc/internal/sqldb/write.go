package sqldb

import (
	"database/sql/driver"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Binder gives the parameter for a value that is not NULL, or says why the
// column cannot hold it.
type Binder func(column arrow.Array, row int) (driver.Value, error)

// Rows calls use with each of a change's rows, which is valid during the call.
func Rows(change dialect.Change, binderFor func(arrow.Field) Binder, use func([]driver.Value) error) error {
	var binders []Binder
	for _, field := range change.Schema.Fields() {
		binders = append(binders, binderFor(field))
	}
	values := make([]driver.Value, len(binders))
	return change.Batches(func(batch arrow.RecordBatch) (err error) {
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				if values[i] = nil; column.IsNull(row) {
					continue
				}
				if values[i], err = binders[i](column, row); err != nil {
					return dialect.Misfit(change.Schema.Field(i).Name, err)
				}
			}
			if err := use(values); err != nil {
				return err
			}
		}
		return nil
	})
}

// Moment spells a date, time or timestamp in ISO 8601, for a column that keeps
// so many digits after the second.
func Moment(v pushdown.Value, digits int) (string, error) {
	at, layout := v.Time(), "2006-01-02 15:04:05"
	switch kind := v.Type.Kind; {
	case v.Infinite() != 0 || at.Year() < 1 || at.Year() > 9999:
		return "", errors.New("the year must be from 1 to 9999")
	case kind == pushdown.Date:
		layout = "2006-01-02"
	case (kind == pushdown.Time || kind == pushdown.TimeNS) && at.Day() > 1:
		return "24:00:00", nil
	case kind == pushdown.Time || kind == pushdown.TimeNS:
		layout = "15:04:05"
	}
	if at.Nanosecond() != 0 {
		layout += ".000000"
	}
	return at.Format(layout), dialect.CheckFraction(int64(at.Nanosecond()), digits)
}
