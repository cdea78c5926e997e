package fileformat

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

const repeatOption = "on_data_loss = 'repeat'"

// folder is table t in one format, with a stream that has read a and b.
type folder struct {
	*consumer
	extension string
}

func (f folder) save(name string, ids ...int) {
	name = "t/" + name + f.extension
	if f.extension == ".parquet" {
		f.ids(name, ids...)
		return
	}
	text, row := "id\n", "%d\n"
	if f.extension == ".json" {
		text, row = "", `{"id":%d}`+"\n"
	}
	for _, id := range ids {
		text += fmt.Sprintf(row, id)
	}
	f.put(name, []byte(text))
}

func (f folder) remove(names ...string) {
	for _, name := range names {
		f.must(os.Remove(f.path("t/" + name + f.extension)))
	}
}

func (f folder) allow(repeat bool) {
	f.skip, f.repeat = true, repeat
	f.restart("")
}

func inEachFormat(t *testing.T, test func(folder)) {
	for _, extension := range []string{".parquet", ".csv", ".json"} {
		t.Run(extension[1:], func(t *testing.T) {
			f := folder{&consumer{lake: newLake(t)}, extension}
			f.save("a", 1, 2)
			f.save("b", 3)
			f.restart("")
			f.next("[1 2 3]")
			test(f)
		})
	}
}

func TestStreamStopsAtACompactionInAnyOrder(t *testing.T) {
	for _, steps := range []string{"c a b", "a b look c", "a b other restart c", "c look a b", "c look restart a look b", "a look c look b"} {
		t.Run(steps, func(t *testing.T) {
			inEachFormat(t, func(f folder) {
				for step := range strings.FieldsSeq(steps) {
					switch step {
					case "c":
						f.save("c", 3, 2, 1)
					case "restart":
						f.restart("")
					case "other":
						f.save("other", 9)
						f.next("[9]")
					case "look":
						if end, err := f.stream.Latest(f.Context()); err == nil {
							f.equal(end, fmt.Sprint(f.at))
						}
					default:
						f.remove(step)
					}
				}
				f.save("d", 4)
				f.fails(f.begin(), pushdown.DataLoss, "t/c.", "compaction", "so pass over it with "+skipOption)
				f.allow(false)
				f.next("[4]")
				f.restart("")
				f.next("[]")
				f.equal(len(f.losses), "1")
			})
		})
	}
}

func TestStreamNeverAdvisesSkippingUnreadRows(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("c", 1, 4)
		f.save("d", 2, 3)
		f.remove("a", "b")
		err := f.begin()
		if f.fails(err, pushdown.DataLoss, repeatOption); strings.Contains(fmt.Sprint(err), skipOption) {
			f.Errorf("skipping would lose a row: %v", err)
		}
		f.allow(true)
		f.next("[1 4 2 3]")
		f.next("[]")
		f.save("d", 2, 3, 5)
		f.next("[2 3 5]")
	})
}

func TestStreamTellsOfACompactionThatEndsLate(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("c", 1, 2, 3)
		f.next("[]")
		f.age("t/c"+f.extension, 2*compactionPatience)
		f.next("[1 2 3]")
		f.remove("b")
		f.restart("")
		f.fails(f.begin(), pushdown.DataLoss, "t/c.", "come twice")
		f.allow(false)
		f.next("[]")
		f.equal(len(f.losses), "1")
	})
}

func TestStreamFindsAJoinTogetherWithItsParts(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("d", 4, 5, 6)
		f.save("e", 7, 8, 9)
		f.save("c", 9, 8, 7, 6, 5, 4)
		f.next("[4 5 6 7 8 9]")
		f.next("[]")
		f.remove("d", "e")
		f.fails(f.begin(), pushdown.DataLoss, "t/c.", "so pass over it")
	})
}

func TestStreamSeesACompactionWithWiderColumns(t *testing.T) {
	l := newLake(t)
	l.write("t/a.parquet", `{"id":1,"name":"x"}`, integer.Field("id"), varchar.Field("name"))
	c := l.consume(false)
	c.next("[1/x]")
	l.must(os.Remove(l.path("t/a.parquet")))
	l.write("t/c.parquet", `{"id":1,"name":"x"},{"id":2,"more":1.5}`, varchar.Field("name"), double.Field("more"), bigint.Field("id"))
	l.fails(c.begin(), pushdown.DataLoss, "t/c.parquet", repeatOption)
}

func idRange(from, to int) (ids []int) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

// takes is next for a batch that is too long to spell out.
func (f folder) takes(count int) {
	f.Helper()
	f.must(f.begin())
	rows, err := f.finish()
	f.must(err)
	f.equal(len(rows), strconv.Itoa(count))
}

func TestStreamAdvisesSkippingOnlyTheSameRows(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("c", idRange(10, 1010)...)
		f.takes(1000)
		f.remove("c")
		f.save("d", idRange(11, 1011)...)
		f.fails(f.begin(), pushdown.DataLoss, "t/d.", "To lose no row, go on with "+repeatOption)
		f.allow(false)
		f.takes(1000)
		f.equal(len(f.losses), "1")
	})
}

func TestStreamTakesRowsThatRecurAfterRetention(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("c", idRange(10, 110)...)
		f.takes(100)
		f.remove("a", "c")
		f.save("d", append(idRange(1000, 2000), 1)...)
		f.takes(1001)
		for id := 10; id < 20; id++ {
			f.save(fmt.Sprint("e", id), id, -id)
			f.takes(2)
		}
	})
}

// Every file is a random draw of the same few values, and the ten newest are kept.
func TestStreamOfRecurringRowsOutlastsRetention(t *testing.T) {
	for _, values := range []int{20, 200, 2000} {
		f, random := folder{&consumer{lake: newLake(t)}, ".csv"}, rand.New(rand.NewPCG(3, uint64(values)))
		f.save("first", -1)
		f.restart("")
		f.takes(1)
		for i := range 50 {
			ids := make([]int, 10+random.IntN(50))
			for j := range ids {
				ids[j] = random.IntN(values)
			}
			f.save(fmt.Sprint(i), ids...)
			if f.age(fmt.Sprint("t/", i, ".csv"), 2*compactionPatience); i >= 10 {
				f.remove(fmt.Sprint(i - 10))
			}
			f.takes(len(ids))
			copies := f.stream.(*stream).copies
			for row, known := range copies { // an hour passes
				known.Until = 1
				copies[row] = known
			}
			if f.next("[]"); i%30 == 0 {
				f.restart("")
			}
		}
	}
}

func TestStreamTellsOfAPartialCopyOnceItsOriginalGoes(t *testing.T) {
	for name, sizes := range map[string][]int{"a row fewer": {999}, "filtered": {750}, "split": slices.Repeat([]int{50}, 20)} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(f folder) {
				f.save("c", idRange(10, 1010)...)
				f.takes(1000)
				for i, size := range sizes {
					f.save(fmt.Sprint("part", i), idRange(10+i*size, 10+(i+1)*size)...)
					f.takes(size)
				}
				f.must(os.Rename(f.path("t/part0"+f.extension), f.path("t/part"+f.extension)))
				f.next("[]")
				f.remove("c")
				f.restart("")
				f.fails(f.begin(), pushdown.DataLoss, "t/part", "come twice")
				f.allow(true)
				f.next("[]")
				f.next("[]")
				f.equal(len(f.losses), "1")
			})
		})
	}
}

func TestStreamHoldsBackAJoinThatDropsRows(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("d", idRange(10, 111)...)
		f.takes(101)
		f.save("e", idRange(110, 210)...)
		f.takes(100)
		f.save("c", idRange(10, 210)...)
		f.next("[]")
		f.remove("d", "e")
		f.fails(f.begin(), pushdown.DataLoss, "t/c.", "now gone")
	})
}

func TestStreamWatchesAFileThatItPassedOver(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("c", 1, 2, 3)
		f.remove("a", "b")
		f.allow(false)
		f.next("[]")
		f.skip = false
		f.restart("")
		f.age("t/c"+f.extension, time.Hour)
		f.next("[]")
		f.save("c", 1, 2, 3, 4)
		f.fails(f.begin(), pushdown.DataLoss, "t/c.", "changed", repeatOption)
	})
}

func TestStreamWatchesAFileThatACommitHadItPassOver(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.save("c", 4)
		s := f.stream.(*stream)
		f.must(s.record(change{seen: []seenFile{{keyOf("t/c" + f.extension), identity{Size: -1}}}}, s.location, s.commits))
		f.next("[]")
		f.age("t/c"+f.extension, time.Hour)
		f.next("[]")
		f.save("c", 4, 5)
		f.fails(f.begin(), pushdown.DataLoss, "t/c.", "changed")
	})
}

func TestStreamSeesACompactionAfterColumnsBecameText(t *testing.T) {
	const header = "id,price,paid,day,at\n"
	const a, b = "-1,1.50,True,2024-01-02,2024-01-02 10:30:00\n", "2,2e3,false,2024-01-03,2024-01-02T10:30:00.5\n"
	l := newLake(t)
	l.put("t/a.csv", []byte(header+a))
	l.put("t/b.csv", []byte(header+b))
	f := folder{l.consume(false), ".csv"}
	f.takes(2)
	l.put("t/wide.csv", []byte(header+"x,x,x,x,x\n"))
	f.takes(1)
	l.put("t/c.csv", []byte(header+a+b))
	f.remove("a", "b")
	l.fails(f.begin(), pushdown.DataLoss, "t/c.csv", "so pass over it")
}

func TestStreamSeesACompactionByPandas(t *testing.T) {
	l := newLake(t)
	tags := arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true}
	price := arrow.Field{Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}, Nullable: true}
	l.write("t/a.parquet", `{"tags":["x","y"],"price":"-19.99"},{"tags":[],"price":"3"}`, tags, price)
	f := folder{l.consume(false), ".parquet"}
	f.takes(2)
	f.remove("a")
	l.write("t/c.parquet", `{"tags":[],"price":"3","__index_level_0__":0},{"tags":["x","y"],"price":"-19.99","__index_level_0__":0}`,
		tags, price, bigint.Field("__index_level_0__"))
	l.fails(f.begin(), pushdown.DataLoss, "t/c.parquet", "so pass over it")
}

func TestStreamSeesARewriteThatKeepsSizeAndTime(t *testing.T) {
	l, then := newLake(t), time.Now().Add(-time.Hour)
	put := func(content string) {
		l.put("t/a.csv", []byte(content))
		l.must(os.Chtimes(l.path("t/a.csv"), then, then))
	}
	put("id\n1\n")
	c := l.consume(false)
	c.next("[1]")
	time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
	put("id\n2\n")
	l.fails(c.begin(), pushdown.DataLoss, "t/a.csv", "changed")
}

// The model is the set of ids written: each comes once, or the stream stops at a
// compaction and follows the error's advice.
func TestStreamBesideRetentionAndCompaction(t *testing.T) {
	inEachFormat(t, func(f folder) {
		random, last := rand.New(rand.NewPCG(14, 9)), 3
		files, delivered := map[string][]int{"a": {1, 2}, "b": {3}}, []string{"1", "2", "3"}
		names := []string{"a", "b"}
		add := func(name string, ids []int) {
			f.save(name, ids...)
			files[name], names = ids, append(names, name)
		}
		for round := range 60 {
			taken := slices.Clone(names[:random.IntN(len(names)+1)])
			f.remove(taken...)
			names = names[len(taken):]
			var merged, fresh []int
			for _, name := range taken {
				merged = append(merged, files[name]...)
			}
			compacts := len(taken) > 0 && random.IntN(3) == 0
			if compacts {
				random.Shuffle(len(merged), func(i, j int) { merged[i], merged[j] = merged[j], merged[i] })
				add(fmt.Sprint("merged", round), merged)
			}
			for range 1 + random.IntN(9) {
				last++
				fresh = append(fresh, last)
			}
			add(fmt.Sprint("new", round), fresh)
			if compacts {
				f.fails(f.begin(), pushdown.DataLoss, "so pass over it")
				f.allow(false)
			}
			f.must(f.begin())
			rows, err := f.finish()
			f.must(err)
			if delivered = append(delivered, rows...); compacts {
				f.skip = false
				f.restart("")
			}
		}
		var want []string
		for id := range last {
			want = append(want, strconv.Itoa(id+1))
		}
		f.equal(delivered, fmt.Sprint(want))
	})
}
