package fileformat

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/pushdown"
)

// sameSize writes one id, so that every version of the file has the same size and time.
func (l *lake) sameSize(name string, id int) {
	before, err := os.Stat(l.path(name))
	l.put(name, l.encode(fmt.Sprintf(`{"id":%d}`, id), []arrow.Field{bigint.Field("id")}, arrowparquet.WithDictionaryDefault(false)))
	if err == nil {
		l.must(os.Chtimes(l.path(name), before.ModTime(), before.ModTime()))
	}
}

func TestLocalChangesShowAtOnce(t *testing.T) {
	for name, c := range map[string]struct{ days, schemaFiles int }{
		"looked at whole": {4, 0}, "looked at after pruning": {4, 2}, "watched": {60, 0},
	} {
		t.Run(name, func(t *testing.T) {
			l, random := newLake(t), rand.New(rand.NewPCG(1, uint64(c.days)))
			type file struct{ day, id int }
			files, next := map[string]file{}, 100
			fresh := func(d int) string {
				next++
				return fmt.Sprintf("t/day=%d/%d.parquet", d, next)
			}
			write := func(name string, d int) {
				next++
				l.sameSize(name, next)
				files[name] = file{d, next}
			}
			for d := range c.days {
				write(fresh(d), d)
			}
			source := l.serve(".", Options{SchemaFiles: c.schemaFiles})
			for step := range 80 {
				name, d := slices.Sorted(maps.Keys(files))[random.IntN(len(files))], random.IntN(c.days+3)
				switch action := random.IntN(5); {
				case action == 0 || len(files) < 4:
					write(fresh(d), d)
				case action == 1:
					d = files[name].day
					l.must(os.Remove(l.path(name)))
					delete(files, name)
				case action == 2:
					to := fresh(d)
					l.must(os.MkdirAll(l.path(fmt.Sprint("t/day=", d)), 0o700))
					l.must(os.Rename(l.path(name), l.path(to)))
					files[to] = file{d, files[name].id}
					delete(files, name)
				default:
					d = files[name].day
					write(name, d)
				}
				if step%2 == 0 { // the other changes fall in the tick of the listing before
					l.settle()
				}
				checks := []func(file) bool{
					func(f file) bool { return f.day == d }, func(f file) bool { return f.id == next }, func(file) bool { return true },
				}
				filters := [][]pushdown.Expr{{is(day, pushdown.Equal, int64(d))}, {is(id, pushdown.Equal, int64(next))}, nil}
				for _, i := range random.Perm(len(checks)) {
					var want []string
					for _, f := range files {
						if checks[i](f) {
							want = append(want, fmt.Sprintf("%d/%d", f.id, f.day))
						}
					}
					slices.Sort(want)
					l.equal(slices.Sorted(slices.Values(l.rows(l.scan(source, filters[i]...)))), fmt.Sprint(want))
				}
				l.equal(l.rows(l.aggregated(l.scan(source), nil, countRows)), fmt.Sprint([]int{len(files)}))
			}
		})
	}
}

func TestOnlyTheFoldersThatSurvivePruningAreLookedAt(t *testing.T) {
	l := newLake(t)
	l.days(4)
	source := l.serve(".", Options{SchemaFiles: 2})
	first := l.scan(source).Table()
	l.ids("t/day=2/more.parquet", 7)
	l.equal(len(l.rows(l.scan(source, is(day, pushdown.Equal, 1)))), "4")
	l.equal(first.Tracker.Cached() == first, "true")
	l.equal(len(l.rows(l.scan(source, is(day, pushdown.Equal, 2)))), "5")
}

func TestNamesAndColumnsShowAtOnce(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1)
	l.ids("s/u/a.parquet", 1)
	l.put("late", nil)
	l.must(os.Mkdir(l.path("s/empty"), 0o700))
	source := l.serve(".", Options{})
	names := func(want string) {
		t.Helper()
		l.settle()
		tables, _ := l.names(source)
		l.equal(tables, want)
	}
	names("[main:t s:u]")
	l.ids("s/empty/a.parquet", 1)
	names("[main:t s:empty s:u]")
	l.ids("late", 1)
	names("[main:late main:t s:empty s:u]")
	l.must(os.Rename(l.path("s/u"), l.path("s/v")))
	names("[main:late main:t s:empty s:v]")

	l.holds(l.table(source, "t"))("id BIGINT: 1")
	l.write("t/a.parquet", `{"id":2,"more":3}`, bigint.Field("id"), bigint.Field("more"))
	l.holds(l.table(source, "t"))("id BIGINT, more BIGINT: 2/3")
	l.holds(l.define(source, nil, "t/*.parquet"))("id BIGINT, more BIGINT: 2/3")
	l.ids("t/b.parquet", 4)
	l.holds(l.define(source, nil, "t/*.parquet"))("id BIGINT, more BIGINT: 2/3 4/(null)")

	l.ids("t/inner/a.parquet", 5)
	_, err := l.table(source, "t")
	l.fails(err, pushdown.FailedPrecondition, "holds both")
	l.must(os.RemoveAll(l.path("t")))
	_, err = l.table(source, "t")
	l.fails(err, pushdown.NotFound, "does not exist")
}
