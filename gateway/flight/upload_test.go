package flight

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestTextIsJudgedAsArrowDoes(t *testing.T) {
	for _, text := range []string{"abcd", "aéb", "éé", "a\xffcd", "abc\xc3"} {
		for n := range int32(6 * 5 * 5) {
			offsets := []int32{n%6 - 1, n / 6 % 5, n / 30}
			buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes([]byte(text))}
			column := array.NewStringData(array.NewData(arrow.BinaryTypes.String, 2, buffers, nil, 0, 0))
			if got, want := isSoundText(column), array.ValidateFull(column) == nil; got != want {
				t.Errorf("%q at %v is sound: %v", text, offsets, got)
			}
		}
	}
}
