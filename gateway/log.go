package gateway

import (
	"github.com/rs/zerolog"

	"flightgate/pushdown"
)

// An error's text may quote a row, so every logger's Err redacts it: the
// gateway's, and those of its sources and streams. zerolog has no narrower hook.
func init() {
	zerolog.ErrorMarshalFunc = func(err error) any {
		if err == nil {
			return nil
		}
		return shorten(pushdown.Redact(err))
	}
}
