package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/arrays"
	"flightgate/pushdown"
)

// A table's decimals have 128 bits. One that is stored in 32 or 64 is filtered in those, and
// keeps them on the way to an executor, which would only narrow it again.

const int64Digits = 18

func (s *source) isNarrow() bool {
	return s.To.Kind == pushdown.Decimal && s.To.Precision <= int64Digits && s.From.IsInteger() && s.From.Natural == s.To
}

// keepNarrow has the values decoded as they are stored, if they are such decimals.
func (s *source) keepNarrow() {
	if s.isNarrow() {
		stored := *s.Conversion
		stored.Apply, stored.Width = nil, s.From.Width
		s.decoding, s.batch.Width, s.window.Width = &stored, stored.Width, stored.Width
	}
}

// shortType is that in which an executor takes the values as they are stored, or nil.
func (s *source) shortType() arrow.DataType {
	if s.isNarrow() {
		if short := arrays.ShortDecimal(s.To.Field("").Type); short != nil && short.Bytes() == s.From.Width {
			return short
		}
	}
	return nil
}

func (s *source) emitNarrow(options pushdown.ReadOptions, wide arrow.DataType) arrow.ArrayData {
	if short := s.shortType(); short != nil && options.Dictionaries {
		return s.batch.Emit(options.Allocator, short, false)
	}
	s.batch.Flatten()
	widened := vector.Vector{Width: s.Width}
	defer widened.Reset()
	s.Append(&widened, &s.batch.Vector)
	widened.Valid, s.batch.Valid = s.batch.Valid, nil
	return widened.Emit(options.Allocator, wide, false)
}
