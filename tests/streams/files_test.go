package streams

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// fileLake is a served folder or bucket.
type fileLake struct {
	*process
	put     func(name, content string)
	remove  func(name string)
	restart func()
}

func serveFileLake(t *testing.T, binary, location string) *fileLake {
	arguments := []string{"lake=" + location, "--writable", "lake", "--state", t.TempDir()}
	l := &fileLake{process: startProcess(t, binary, arguments...)}
	l.restart = func() {
		l.Kill()
		l.process = startProcess(t, binary, arguments...)
	}
	return l
}

func (l *fileLake) parquetOf(id int64) string {
	type row struct {
		ID int64 `parquet:"id"`
	}
	var content bytes.Buffer
	harness.Must(l.T, parquet.Write(&content, []row{{id}}))
	return content.String()
}

// gives reads and commits a stream's next batch, whose one column is named v.
func (l *fileLake) gives(stream, want string) {
	l.T.Helper()
	var got []string
	for _, batch := range l.run(fmt.Sprintf("CALL begin_batch('%s')", stream)) {
		for _, row := range l.run(fmt.Sprintf("FROM read_batch('%s', %s)", stream, batch["batch_id"])) {
			got = append(got, row["v"])
		}
		l.run(fmt.Sprintf("CALL commit_batch('%s', %s)", stream, batch["batch_id"]))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		l.T.Fatalf("stream %s gave %q, want %q", stream, got, want)
	}
}

func (l *fileLake) losesData(statement, file string) {
	l.T.Helper()
	l.WantFailure(statement, codes.DataLoss, file, "on_data_loss = 'skip'")
}

func (l *fileLake) streamParquet() {
	const query = " AS SELECT id || ':' || day AS v FROM lake.events"
	l.put("events/day=1/a.parquet", l.parquetOf(1))
	l.put("events/day=2/b.parquet", l.parquetOf(2)[:40])
	l.run("CREATE STREAM strict" + query)
	l.run("CREATE STREAM lenient WITH (on_data_loss = 'skip')" + query)
	l.gives("strict", "1:1")
	l.put("events/day=2/b.parquet", l.parquetOf(2))
	l.put("events/day=x/c.parquet", l.parquetOf(3))
	l.gives("strict", "2:2 3:x")

	l.put("events/day=1/d.parquet", l.parquetOf(4))
	l.run("CALL begin_batch('strict')")
	l.remove("events/day=1/a.parquet")
	l.put("events/day=1/e.parquet", l.parquetOf(5))
	l.restart()
	l.gives("strict", "4:1")
	l.put("events/day=1/a.parquet", l.parquetOf(1))
	l.gives("strict", "5:1")
	l.gives("strict", "")

	l.put("events/day=1/f.parquet", l.parquetOf(6))
	id := l.run("CALL begin_batch('strict')")[0]["batch_id"]
	l.run("CALL begin_batch('lenient')")
	l.remove("events/day=1/f.parquet")
	l.losesData("FROM read_batch('strict', "+id+")", "f.parquet")
	l.gives("lenient", "1:1 2:2 3:x 4:1 5:1")
}

func (l *fileLake) streamText() {
	l.put("visits/a.csv", "id,seen\n1,2024-01-01\n")
	l.put("visits/b.csv", "id,seen\n2,2024-0")
	l.put("notes/a.json", `{"v":"one"}`)
	l.put("notes/b.json", `{"v":"tw`)
	l.restart() // a bucket's list of tables may be two seconds old
	l.run("CREATE STREAM visits AS SELECT typeof(seen) || seen AS v FROM lake.visits")
	l.run("CREATE STREAM notes AS SELECT v FROM read_json('notes/*.json')")
	l.gives("visits", "DATE2024-01-01")
	l.gives("notes", "one")
	l.put("visits/b.csv", "id,seen\n2,2024-02-02\n")
	l.put("notes/b.json", `{"v":"two"}`)
	l.gives("visits", "DATE2024-02-02")
	l.gives("notes", "two")
	l.put("visits/a.csv", "id,seen\n1,2024-01-01\n3,2024-03-03\n")
	l.losesData("CALL begin_batch('visits')", "a.csv")
}

func (l *fileLake) streamWrites() {
	l.run("CREATE TABLE lake.own (v BIGINT, p BIGINT) PARTITIONED BY (p)")
	l.run("CREATE STREAM own AS SELECT v FROM lake.own")
	l.run("CREATE STREAM skipping WITH (on_data_loss = 'skip') AS SELECT v FROM lake.own")
	l.gives("own", "")
	l.run("INSERT INTO lake.own VALUES (0, 1)")
	l.run("INSERT OVERWRITE lake.own VALUES (1, 1), (2, 2)")
	l.gives("own", "1 2")
	l.gives("skipping", "1 2")
	l.run("INSERT OVERWRITE lake.own VALUES (1, 1), (20, 2)")
	l.run("INSERT INTO lake.own VALUES (3, 1)")
	l.restart()
	l.losesData("CALL begin_batch('own')", "own/p=")
	l.gives("skipping", "3")
	l.gives("skipping", "")
}

func (l *fileLake) streamCompacted() {
	l.put("small/a.csv", "v\n1\n")
	l.put("small/b.csv", "v\n2\n")
	l.restart()
	l.run("CREATE STREAM compacted AS FROM lake.small")
	l.gives("compacted", "1 2")
	l.put("small/c.csv", "v\n2\n1\n")
	l.gives("compacted", "")
	l.remove("small/a.csv")
	l.remove("small/b.csv")
	l.losesData("CALL begin_batch('compacted')", "c.csv")
	l.run("ALTER STREAM compacted SET (on_data_loss = 'skip')")
	l.put("small/d.csv", "v\n3\n")
	l.gives("compacted", "3")
}

// emptyBucketFolder leaves what a bucket cannot tell from a folder that has gone.
func (l *fileLake) emptyBucketFolder() {
	expectState := func(want string) {
		for _, stream := range l.run("SHOW STREAMS") {
			if stream["name"] == "compacted" && stream["state"] != want {
				l.T.Errorf("the stream is not %s: %v", want, stream)
			}
		}
	}
	l.remove("small/c.csv")
	l.remove("small/d.csv")
	l.gives("compacted", "")
	expectState("failing")
	l.put("small/e.csv", "v\n4\n")
	l.gives("compacted", "4")
	expectState("idle")
}

func TestFileTables(t *testing.T) {
	binary := harness.Binary(t)
	places := map[string]func(*testing.T) *fileLake{
		"disk": func(t *testing.T) *fileLake {
			root := t.TempDir()
			l := serveFileLake(t, binary, root)
			l.put = func(name, content string) {
				harness.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
				harness.Must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
			}
			l.remove = func(name string) { harness.Must(t, os.Remove(filepath.Join(root, name))) }
			return l
		},
		"s3": func(t *testing.T) *fileLake {
			bucket := services.S3(t)
			l := serveFileLake(t, binary, fmt.Sprintf("s3://%s/lake?endpoint=%s&region=%s&access_key_id=%s&secret_access_key=%s",
				bucket.Name, bucket.Endpoint, bucket.Region, bucket.AccessKey, bucket.SecretKey))
			l.put = func(name, content string) { bucket.Put(map[string]string{"lake/" + name: content}) }
			l.remove = func(name string) { bucket.Delete("lake/" + name) }
			return l
		},
	}
	for place, serve := range places {
		t.Run(place, func(t *testing.T) {
			l := serve(t)
			l.streamParquet()
			l.streamText()
			l.streamWrites()
			if l.streamCompacted(); place == "s3" {
				l.emptyBucketFolder()
			}
		})
	}
}
