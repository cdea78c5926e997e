package fileformat

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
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

const (
	repeatOption       = "on_data_loss = 'repeat'"
	compactionPatience = time.Minute
)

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

func TestStreamNeverSkipsValuesThatChangedColumns(t *testing.T) {
	f := folder{&consumer{lake: newLake(t)}, ".csv"}
	f.put("t/a.csv", []byte("account,debit,credit\n1,50,0\n2,0,70\n"))
	f.restart("")
	f.takes(2)
	f.remove("a")
	f.put("t/b.csv", []byte("account,debit,credit\n1,0,50\n2,70,0\n"))
	f.fails(f.begin(), pushdown.DataLoss, "To lose no row, go on with "+repeatOption)
	f.allow(false)
	f.next("[1/0/50 2/70/0]")
}

func TestStreamStopsAtAJoinOfSmallFilesThatDropsRows(t *testing.T) {
	for rows, keeps := range map[int]int{5: 2, 2: 1} {
		f := folder{&consumer{lake: newLake(t)}, ".csv"}
		var kept []int
		for i := range 100 {
			f.save(fmt.Sprint(i), idRange(10*i, 10*i+rows)...)
			kept = append(kept, idRange(10*i, 10*i+keeps)...)
		}
		f.restart("")
		f.takes(100 * rows)
		f.save("joined", kept...)
		for i := range 100 {
			f.remove(fmt.Sprint(i))
		}
		f.fails(f.begin(), pushdown.DataLoss, "t/joined.", "compaction")
	}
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

// passAnHour backdates the duplicates in the stream's log, and restarts the stream.
func (f folder) passAnHour() {
	const size, until = 49, 41 // of a record, and the place of its time
	for i, entry := range f.log.entries {
		var read struct{ Duplicates []byte }
		f.must(json.Unmarshal(entry, &read))
		before := base64.StdEncoding.EncodeToString(read.Duplicates)
		for record := range slices.Chunk(read.Duplicates, size) {
			binary.LittleEndian.PutUint64(record[until:], min(1, binary.LittleEndian.Uint64(record[until:])))
		}
		f.log.entries[i] = []byte(strings.Replace(string(entry), before, base64.StdEncoding.EncodeToString(read.Duplicates), 1))
	}
	f.restart("")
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
			f.passAnHour()
			f.next("[]")
		}
	}
}

// Two files share about a hundredth of their rows, and the three newest are kept.
func TestStreamOfRowsWithoutAKeyOutlastsRetention(t *testing.T) {
	for rows, values := range map[int]int{1000: 300, 200: 100} {
		f, random := folder{&consumer{lake: newLake(t)}, ".csv"}, rand.New(rand.NewPCG(4, uint64(rows)))
		for i := range 40 {
			text := []byte("sensor,value\n")
			for range rows {
				text = fmt.Appendf(text, "%d,%d\n", random.IntN(values), random.IntN(values))
			}
			name := fmt.Sprint("t/", i, ".csv")
			f.put(name, text)
			if f.age(name, 2*compactionPatience); i == 0 {
				f.restart("")
			} else if i >= 3 {
				f.remove(fmt.Sprint(i - 3))
			}
			f.takes(rows)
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
		key := sha256.Sum256([]byte("t/c" + f.extension))
		unknownSize, err := binary.Append(key[:16], binary.LittleEndian, [3]int64{-1})
		f.must(err)
		entry, err := json.Marshal(map[string]any{"version": 2, "first": 2, "seen": unknownSize})
		f.must(errors.Join(err, f.log.Append(entry)))
		f.restart("")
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
	l.put("t/wide.csv", []byte(header+strings.Repeat("x,x,x,x,x\n", 5)))
	f.takes(5)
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

// saveAs writes rows under a header such as "id,square". Each column is one of a few
// functions of the id, chosen by its name in lower case and before any underscore.
func (f folder) saveAs(name, header string, ids []int) {
	var fields []arrow.Field
	var objects, lines []string
	columns := strings.Split(header, ",")
	for _, column := range columns {
		fields = append(fields, bigint.Field(column))
	}
	for _, id := range ids {
		var pairs, cells []string
		for _, column := range columns {
			kind, _, _ := strings.Cut(column, "_")
			value := map[string]int{"id": id, "square": id * id, "kind": id % 3, "stamp": 77, "serial": -id}[kind]
			pairs, cells = append(pairs, fmt.Sprintf("%q:%d", column, value)), append(cells, strconv.Itoa(value))
		}
		objects, lines = append(objects, "{"+strings.Join(pairs, ",")+"}"), append(lines, strings.Join(cells, ","))
	}
	switch name = "t/" + name + f.extension; f.extension {
	case ".parquet":
		f.write(name, strings.Join(objects, ","), fields...)
	case ".csv":
		f.put(name, []byte(header+"\n"+strings.Join(lines, "\n")+"\n"))
	default:
		f.put(name, []byte(strings.Join(objects, "\n")+"\n"))
	}
}

// withParts has the stream read five files of 200 rows each.
func (f folder) withParts() (names []string) {
	for i := range 5 {
		names = append(names, fmt.Sprint("part", i))
		f.saveAs(names[i], "id,square,kind", idRange(1000+200*i, 1200+200*i))
	}
	f.takes(1000)
	f.remove("a", "b")
	return names
}

var rewrittenHeaders = []string{
	"id,square,kind", "id,square,kind,stamp", "serial,id,stamp,square,kind", "id,square_2,kind",
	"kind_2,id_2,square_2", "stamp,id_2,square_2,serial,kind",
}

func TestStreamStopsAtACompactionThatChangesColumnsOrDropsRows(t *testing.T) {
	for _, header := range rewrittenHeaders {
		for _, every := range []int{1, 2, 10} {
			t.Run(fmt.Sprint(header, " one row in ", every), func(t *testing.T) {
				inEachFormat(t, func(f folder) {
					parts := f.withParts()
					f.restart("")
					f.saveAs("merged", header, slices.DeleteFunc(idRange(1000, 2000), func(id int) bool { return id%every != 0 }))
					f.remove(parts...)
					f.fails(f.begin(), pushdown.DataLoss, "t/merged", "compaction")
				})
			})
		}
	}
}

func TestStreamTellsOfAWiderJoinThatCameWithItsParts(t *testing.T) {
	inEachFormat(t, func(f folder) {
		f.withParts()
		f.saveAs("d", "id,square,kind", idRange(3000, 3200))
		f.saveAs("e", "id,square,kind", idRange(3200, 3400))
		f.saveAs("merged", "id,square,kind,stamp", idRange(3000, 3400))
		f.takes(400)
		f.remove("d", "e")
		f.fails(f.begin(), pushdown.DataLoss, "t/merged", "now gone")
	})
}

func TestStreamTakesNewColumnsBesideRetention(t *testing.T) {
	for _, extension := range []string{".parquet", ".json"} {
		f := folder{&consumer{lake: newLake(t)}, extension}
		for i, header := range slices.Concat(rewrittenHeaders, rewrittenHeaders) {
			if f.saveAs(fmt.Sprint(i), header, idRange(100+100*i, 200+100*i)); i == 0 {
				f.restart("")
			} else {
				f.remove(fmt.Sprint(i - 1))
			}
			f.takes(100)
		}
	}
}

func TestStreamSamplesAnewALogWithOtherSamples(t *testing.T) {
	inEachFormat(t, func(f folder) {
		for i, entry := range f.log.entries {
			var fields map[string]json.RawMessage
			f.must(json.Unmarshal(entry, &fields))
			delete(fields, "samples")
			delete(fields, "schemas")
			fields["traces"], fields["copies"] = []byte(`"AAAA"`), []byte(`"AAAA"`)
			f.log.entries[i], _ = json.Marshal(fields)
		}
		f.restart("")
		f.next("[]")
		f.saveAs("c", "id,stamp", []int{1, 2, 3})
		f.remove("a", "b")
		f.fails(f.begin(), pushdown.DataLoss, "t/c.", "compaction")
	})
}
