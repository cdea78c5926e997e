package partitioning

import (
	"math"
	"strings"
	"testing"

	"flightgate/pushdown"
)

func textValue(s string) pushdown.Value { return pushdown.BytesValue(text, []byte(s)) }

func TestFolderIsReadBack(t *testing.T) {
	of := func(kind pushdown.Kind, n int64) pushdown.Value {
		return pushdown.IntValue(pushdown.Type{Kind: kind}, n)
	}
	for want, value := range map[string]pushdown.Value{
		nullMarker:                       pushdown.NullValue(text),
		"a%2Fb%3D%5C":                    textValue(`a/b=\`),
		"..":                             textValue(".."),
		"50%25 +é":                       textValue("50% +é"),
		"%4EULL":                         textValue("NULL"),
		"x%2E_COPYING_":                  textValue("x._COPYING_"),
		"y%5F$folder$":                   textValue("y_$folder$"),
		"true":                           of(pushdown.Boolean, 1),
		"1969-12-31":                     of(pushdown.Date, -1),
		"1970-01-01 00%3A00%3A00.000001": of(pushdown.Timestamp, 1),
		"1970-01-01 00%3A00%3A01Z":       of(pushdown.TimestampTZ, 1_000_000),
		"-0.05":                          pushdown.IntValue(pushdown.Type{Kind: pushdown.Decimal, Precision: 4, Scale: 2}, -5),
	} {
		folder, err := Folder([]string{"k=", "_n"}, []pushdown.Value{value, of(pushdown.Integer, 7)}, "")
		if want = "k%3D=" + want + "/%5Fn=7"; folder != want || err != nil {
			t.Fatalf("got %q, %v; want %q", folder, err, want)
		}
		layout := Layout{Rules: Rules{Base: "."}, Columns: []Column{{"k=", value.Type}, {"_n", pushdown.Type{Kind: pushdown.Integer}}}}
		values, err := layout.Values(folder + "/part.parquet")
		if err != nil || values[0].SQL() != value.SQL() {
			t.Errorf("%q reads as %v, %v", folder, values, err)
		}
	}
}

func TestFolderRefusesWhatIsNotReadBack(t *testing.T) {
	for _, value := range []pushdown.Value{
		textValue(""), textValue(nullMarker), textValue("none"), textValue("a\x00"), textValue(strings.Repeat("/", 85)),
		pushdown.IntValue(pushdown.Type{Kind: pushdown.Date}, math.MaxInt32),
		pushdown.IntValue(pushdown.Type{Kind: pushdown.TimestampTZ}, math.MaxInt64),
		pushdown.BytesValue(pushdown.Type{Kind: pushdown.Blob}, []byte("a")),
	} {
		if folder, err := Folder([]string{"k"}, []pushdown.Value{value}, "none"); pushdown.CodeOf(err) != pushdown.InvalidArgument {
			t.Errorf("%v gives %q, %v", value, folder, err)
		}
	}
}
