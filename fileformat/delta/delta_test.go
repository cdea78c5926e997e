package delta

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const created = `{"protocol":{"minReaderVersion":1}}
{"metaData":{"partitionColumns":["p"],"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"p\",\"type\":\"decimal(5, 2)\"}]}"}}
`

func add(path string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{"P":null}}}`+"\n", path)
}

// commits is a store that holds only a log.
type commits []string

func (c commits) List(context.Context, string) (log []storage.Entry, _ error) {
	for version, text := range c {
		log = append(log, storage.Entry{Name: commitName(int64(version)), Object: storage.Object{Size: int64(len(text)), Version: text}})
	}
	return log, nil
}

func (commits) Read(_ context.Context, file storage.Entry, use func(io.ReaderAt) error) error {
	return use(strings.NewReader(file.Version))
}

func (commits) Within(_, path string) (string, error) { return path, nil }

func load(t *testing.T, log ...string) (tableformat.Snapshot, error) {
	return loader{maxFiles: 2}.Load(t.Context(), tableformat.Table{Store: commits(log), Options: &tableformat.Options{}}, nil)
}

func TestReplay(t *testing.T) {
	loaded, err := load(t, created+add("a%20b")+add("c+d"), `{"remove":{"path":"a b"}}`, `{"remove":{"path":"c+d"}}`, add("c%2Bd"))
	if err != nil {
		t.Fatal(err)
	}
	s := loaded.(*snapshot)
	removed, err := s.Values("a b")
	if got := fmt.Sprintln(s.version, len(s.manifest.Files), s.manifest.Files[0].Path, len(s.files), err); got != "3 1 c+d 2 <nil>\n" || !removed[0].Null {
		t.Error(got, removed)
	}
}

func TestRefusals(t *testing.T) {
	for word, commit := range map[string]string{
		"version 4":       `{"protocol":{"minReaderVersion":4}}`,
		"somethingNew":    `{"protocol":{"minReaderVersion":3,"readerFeatures":["timestampNtz","somethingNew"]}}`,
		"deletionVectors": `{"add":{"path":"a","deletionVector":{"storageType":"u"}}}`,
		"no value":        `{"add":{"path":"a"}}`,
		"malformed path":  add("100%"),
		"more than 2":     add("a") + add("b") + add("c"),
		"line 2":          add("a") + `{"add":`,
	} {
		if _, err := load(t, created, commit); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}

func TestBoundsEncloseWhatWritersCut(t *testing.T) {
	text, moment := pushdown.Type{Kind: pushdown.Varchar}, pushdown.Type{Kind: pushdown.TimestampTZ}
	float, money := pushdown.Type{Kind: pushdown.Float}, pushdown.Type{Kind: pushdown.Decimal, Precision: 9, Scale: 2}
	for _, c := range []struct {
		stored          string
		inside, outside pushdown.Value
	}{
		{`"ab\ufffd"`, pushdown.BytesValue(text, []byte("ab😀")), pushdown.BytesValue(text, []byte("ac"))},
		{`"1970-01-01T01:00:00.001+01:00"`, pushdown.IntValue(moment, 1999), pushdown.IntValue(moment, 3000)},
		{`0.1`, pushdown.FloatValue(float, float64(float32(0.1))), pushdown.FloatValue(float, 0.5)},
		{`1.1500000000000001`, pushdown.IntValue(money, 115), pushdown.IntValue(money, 116)},
	} {
		encoded := fmt.Sprintf(`{"numRecords":1,"minValues":{"s":{"c":%s}},"maxValues":{"s":{"c":%[1]s}}}`, c.stored)
		statistics := parseStatistics(encoded, []arrow.Field{{Name: "s", Type: arrow.StructOf(c.inside.Type.Field("c"))}})
		may := func(value pushdown.Value) bool {
			return pushdown.Predicate(pushdown.Equal, pushdown.ColumnExpr(value.Type, "s", "c"), pushdown.LiteralExpr(value)).MayMatch(statistics.Bounds)
		}
		if !may(c.inside) || may(c.outside) {
			t.Errorf("%s admits the stored value: %v, and another: %v", c.stored, may(c.inside), may(c.outside))
		}
	}
}

// countedCommits counts those that are read.
type countedCommits struct {
	commits
	read int
}

func (c *countedCommits) Read(ctx context.Context, file storage.Entry, use func(io.ReaderAt) error) error {
	c.read++
	return c.commits.Read(ctx, file, use)
}

func TestALaterLoadReadsOnlyNewCommits(t *testing.T) {
	store := &countedCommits{}
	table := tableformat.Table{Store: store, Options: &tableformat.Options{}}
	describe := func(of tableformat.Snapshot) string {
		s := of.(*snapshot)
		return fmt.Sprint(s.version, s.manifest.Files, s.manifest.Memory, slices.Sorted(maps.Keys(s.files)), s.columns)
	}
	var last tableformat.Snapshot
	for _, step := range []struct {
		commit string
		reads  int
	}{
		{created + add("a"), 1}, {add("b"), 1}, {`{"remove":{"path":"a"}}`, 1}, {add("c"), 1}, {`{"remove":{"path":"b"}}` + "\n" + add("a"), 1},
		{strings.ReplaceAll(created, "decimal(5, 2)", "long"), 1 + 6}, // new columns take a whole replay
	} {
		store.commits, store.read = append(store.commits, step.commit), 0
		earlier, before := last, ""
		if earlier != nil {
			before = describe(earlier)
		}
		last, _ = loader{maxFiles: 2}.Load(t.Context(), table, earlier)
		whole, err := load(t, store.commits...)
		if err != nil || last == nil || describe(last) != describe(whole) || store.read != step.reads || earlier != nil && describe(earlier) != before {
			t.Fatalf("after %s: %d reads gave %v, want %v, %v", step.commit, store.read, last, whole, err)
		}
	}
}
