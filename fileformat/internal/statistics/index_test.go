package statistics

import (
	"fmt"
	"strings"
	"testing"
	"unique"

	"flightgate/fileformat/format"
	"flightgate/internal/cache"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

var (
	id    = pushdown.Path{"id"}
	shape = Shape{ID: unique.Make("id")}
)

// units is a footer with exact bounds, a pair for each unit.
type units [][2]pushdown.Value

func (u units) Units() []format.Unit { return make([]format.Unit, len(u)) }

func (u units) Bounds(unit int, _ pushdown.Path, _ pushdown.Type) pushdown.Bounds {
	return pushdown.Bounds{Min: &u[unit][0], Max: &u[unit][1], NoNulls: true}
}

func (u units) Exact(unit int, _ pushdown.Path, _ pushdown.Type) format.Summary {
	return format.Summary{Min: u[unit][0], Max: u[unit][1], HasMinMax: true, NonNull: 100, HasNonNull: true}
}

func filesNamed(from, to int) (files []storage.Entry) {
	for n := from; n < to; n++ {
		files = append(files, storage.Entry{Object: storage.Object{Path: fmt.Sprintf("%07d", n)}})
	}
	return files
}

func TestACutBoundStillEnclosesButIsNoAnswer(t *testing.T) {
	var footer units
	for _, text := range []string{"", "a", strings.Repeat("b", 128), strings.Repeat("b", 129), "c" + strings.Repeat("\xff", 200), strings.Repeat("\xff", 200)} {
		footer = append(footer, [2]pushdown.Value{pushdown.TextValue(text), pushdown.TextValue(text)})
	}
	as := footer[0][0].Type
	x := Open(cache.New[Key, *Column](1<<20), Slots{}.Next(nil, filesNamed(0, 1)))
	x.Test(id, as)
	x.Add(0, shape, footer)
	if _, found := x.Find(0); !found {
		t.Fatal("the file is missing")
	}
	for _, unit := range []int{4, 5, 0, 3, 2, 1} {
		value, bounds, summary := footer[unit][0], x.Bounds(unit, id, as), x.Exact(unit, id, as)
		if bounds.Min.Compare(value) > 0 || (bounds.Max == nil) != (unit == 5) || bounds.Max != nil && bounds.Max.Compare(value) < 0 {
			t.Errorf("%v does not enclose %q", bounds, value.Data)
		}
		if summary.HasMinMax != (len(value.Data) <= maxBoundBytes) || summary.HasMinMax && summary.Max.Compare(value) != 0 || summary.NonNull != 100 {
			t.Errorf("%v is no summary of %q", summary, value.Data)
		}
	}
}

func TestAFileCostsAFewBytes(t *testing.T) {
	const files = 10_000
	as, held := pushdown.Type{Kind: pushdown.BigInt}, cache.New[Key, *Column](1<<20)
	x := Open(held, Slots{}.Next(nil, filesNamed(0, files)))
	x.Test(id, as)
	for n := range int64(files) {
		x.Add(int(n), shape, units{{pushdown.IntValue(as, 100*n), pushdown.IntValue(as, 100*n+99)}})
	}
	x.Charge()
	var charged, used int64
	for _, column := range held.Values() {
		charged, used = charged+column.charged, used+int64(len(column.records)+4*len(column.starts))
	}
	if used == 0 || charged < used || charged > 32*files {
		t.Errorf("%d bytes are charged for %d", charged, used)
	}
}

func TestSlotsFollowFilesAndStayFew(t *testing.T) {
	const size = 1000
	files := filesNamed(0, size)
	slots, restarts := Slots{}.Next(nil, files), 0
	for step := 1; step <= 50; step++ {
		later := filesNamed(100*step, 100*step+size)
		later[1].Changed = 1
		next := slots.Next(files, later)
		if next.series != slots.series {
			restarts++
		} else if next.of[0] != slots.of[100] || next.of[1] == slots.of[101] {
			t.Fatalf("at step %d a file lost its slot, or a changed one kept it", step)
		}
		if files, slots = later, next; slots.series.used.Load() > 4*size {
			t.Fatalf("%d slots for %d files", slots.series.used.Load(), size)
		}
	}
	if restarts > 2 {
		t.Errorf("the statistics were dropped %d times", restarts)
	}
}
