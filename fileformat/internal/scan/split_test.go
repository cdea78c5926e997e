package scan

import (
	"fmt"
	"testing"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
)

func TestPackingIntoRanges(t *testing.T) {
	p, file := packer{}, tableformat.File{Entry: &storage.Entry{Object: storage.Object{Path: "f"}}, Partition: &tableformat.Partition{}}
	for group := range 40 {
		p.add(piece{file: file, groups: []int{group}, stored: splitBytes / 2})
	}
	p.flush()
	got := fmt.Sprintf("%d, %s, %s, %s", len(p.ready), p.ready[7].Group, p.ready[8].Group, p.ready[1].Data)
	if got != `20, range 0, range 1, {"parts":[{"path":"f","size":0,"version":"","groups":[2,3]}]}` {
		t.Error(got)
	}
}
