package inference

import (
	"slices"
	"testing"

	"flightgate/pushdown"
)

func TestWidening(t *testing.T) {
	of := func(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }
	decimal := func(p, s int32) pushdown.Type { return pushdown.Type{Kind: pushdown.Decimal, Precision: p, Scale: s} }
	integer, bigint, double, varchar := of(pushdown.Integer), of(pushdown.BigInt), of(pushdown.Double), of(pushdown.Varchar)
	var none pushdown.Type
	for _, c := range [][3]pushdown.Type{
		{of(pushdown.TinyInt), bigint, bigint},
		{of(pushdown.TinyInt), of(pushdown.UTinyInt), of(pushdown.SmallInt)},
		{of(pushdown.UInteger), integer, bigint},
		{of(pushdown.UBigInt), integer, decimal(20, 0)},
		{of(pushdown.Float), integer, double},
		{decimal(10, 2), decimal(5, 4), decimal(12, 4)},
		{decimal(5, 2), integer, decimal(12, 2)},
		{of(pushdown.TimestampNS), of(pushdown.Timestamp), of(pushdown.TimestampNS)},
		{decimal(38, 0), decimal(2, 1), decimal(38, 1)},
		{bigint, double, double},
		{of(pushdown.UBigInt), bigint, decimal(20, 0)},
		{of(pushdown.Blob), varchar, varchar},
		{of(pushdown.TimestampTZ), of(pushdown.TimestampTZNS), of(pushdown.TimestampTZNS)},
		{decimal(5, 2), double, none},
		{of(pushdown.Timestamp), of(pushdown.TimestampTZ), none},
		{varchar, integer, none},
	} {
		for range 2 {
			if got, ok := Widen(c[0], c[1]); ok != (c[2] != none) || ok && got != c[2] {
				t.Errorf("%s and %s gave %s, %v", c[0], c[1], got, ok)
			}
			slices.Reverse(c[:2])
		}
	}
}
