package streams

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

const (
	idsPerFile = 500
	// keptIDs is the streams' query. It drops a tenth of the rows.
	keptIDs = "SELECT id, id % 3 AS part FROM lake.events WHERE id % 10 <> 0"
)

// idFeed adds files of ascending ids to lake.events, in ever new partitions.
type idFeed struct {
	lake  string
	files int
}

func (f *idFeed) add() error {
	rows := make([]struct {
		ID int64 `parquet:"id"`
	}, idsPerFile)
	for i := range rows {
		rows[i].ID = int64(f.files*idsPerFile + i)
	}
	folder := filepath.Join(f.lake, "events", fmt.Sprint("hour=", f.files/20))
	hidden, name := filepath.Join(f.lake, ".arriving"), filepath.Join(folder, fmt.Sprintf("%06d.parquet", f.files))
	f.files++
	return errors.Join(parquet.WriteFile(hidden, rows), os.MkdirAll(folder, 0o777), os.Rename(hidden, name))
}

func (f *idFeed) flow(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := f.add(); err != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

func (f *idFeed) kept() int { return f.files * idsPerFile * 9 / 10 }

// hasEachIDOnce checks a sink with an engine other than the gateway.
func (f *idFeed) hasEachIDOnce(t *testing.T, sink string, ask func(query string) string) {
	t.Helper()
	got := ask(fmt.Sprintf(`SELECT concat_ws(' ', count(*), count(DISTINCT id),
		count(*) FILTER (WHERE id BETWEEN 0 AND %d AND id %% 10 <> 0 AND part = id %% 3)) FROM %s`, f.files*idsPerFile-1, sink))
	if want := fmt.Sprintf("%[1]d %[1]d %[1]d", f.kept()); got != want {
		t.Errorf("%s: its rows, distinct rows and right rows are %s, want %s", sink, got, want)
	}
}

func (f *idFeed) inParquetSink(t *testing.T) {
	t.Helper()
	files := conformance.Literal(filepath.Join(f.lake, "clean", "**", "*.parquet"))
	f.hasEachIDOnce(t, "read_parquet("+files+")", func(query string) string { return conformance.NewNative(t).Strings(t, query)[0] })
}

// awaitOutput also shows that the count of rows outlasts crashes.
func (p *process) awaitOutput(rows int) {
	p.T.Helper()
	p.await(fmt.Sprint(rows, " rows of output"), 20*time.Millisecond, func() bool {
		done := true
		for _, stream := range p.run("SHOW STREAMS") {
			output, _ := strconv.Atoi(stream["rows_output"])
			if done = done && output == rows; output > rows {
				p.T.Fatalf("more than %d rows were output: %v", rows, stream)
			}
		}
		return done
	})
}

// killPoint returns once a batch has come to some step.
type killPoint struct {
	name  string
	reach func(*process)
}

func killPoints(lake string, ask func(string) string) []killPoint {
	const often = 100 * time.Microsecond
	journal, last := filepath.Join(lake, "clean", "_flightgate"), 0
	entry := func(number int) string {
		content, _ := os.ReadFile(filepath.Join(journal, fmt.Sprint(number, ".json"))) // empty until it is published
		return string(content)
	}
	nextEntry := func(step string) func(*process) {
		return func(p *process) {
			for entry(last+1) != "" {
				last++
			}
			p.await("a "+step+" entry", often, func() bool {
				next := entry(last + 1)
				if next != "" {
					last++
				}
				return strings.Contains(next, `"step":"`+step+`"`)
			})
		}
	}
	return []killPoint{
		{"while files are moved into place", nextEntry("prepare")},
		{"after the Parquet commit", nextEntry("commit")},
		{"within the PostgreSQL transaction", func(p *process) {
			p.await("a write to PostgreSQL", often, func() bool {
				return ask("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'flightgate' AND backend_xid IS NOT NULL") != "0"
			})
		}},
		{"after the PostgreSQL commit", func(p *process) {
			const lastBatch = "SELECT max(batch_id) FROM _flightgate_streams"
			before := ask(lastBatch)
			p.await("a commit to PostgreSQL", often, func() bool { return ask(lastBatch) != before })
		}},
		{"anywhere, recovery included", func(*process) {}},
	}
}

func TestRealProcesses(t *testing.T) {
	binary := harness.Binary(t)
	t.Run("killed streams write each row once", func(t *testing.T) { killStreams(t, binary) })
	t.Run("a second process cannot run a stream", func(t *testing.T) { contendForStreams(t, binary) })
}

func killStreams(t *testing.T, binary string) {
	kills := 5
	if os.Getenv("FLIGHTGATE_SOAK") != "" {
		kills = 100
	}
	feed, database := &idFeed{lake: t.TempDir()}, services.Postgres(t)
	ask := func(query string) (answer string) {
		harness.Must(t, database.DB.QueryRowContext(t.Context(), query).Scan(&answer))
		return answer
	}
	arguments := []string{"lake=" + feed.lake, "pg=" + database.URL, "--writable", "lake", "--writable", "pg", "--state", t.TempDir()}
	harness.Must(t, feed.add())
	p := startProcess(t, binary, arguments...)
	p.run("CREATE TABLE lake.clean (id BIGINT, part BIGINT) PARTITIONED BY (part)")
	for _, sink := range []string{"lake", "pg"} {
		p.run(fmt.Sprintf("CREATE STREAM to_%[1]s WITH (interval = '10ms', max_files = 8) INTO %[1]s.clean AS %s", sink, keptIDs))
	}
	p.awaitOutput(feed.kept())

	flowing, stop := context.WithCancel(t.Context())
	var feeder errgroup.Group
	feeder.Go(func() error { return feed.flow(flowing) })
	defer func() { stop(); _ = feeder.Wait() }() // for a test that fails early
	random, points := rand.New(rand.NewPCG(8, 1)), killPoints(feed.lake, ask)
	for kill := range kills {
		point := points[kill%len(points)]
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		point.reach(p)
		if kill >= len(points) { // later rounds scatter around each step
			time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		}
		p.Kill()
		t.Log("killed", point.name)
		p = startProcess(t, binary, arguments...)
	}
	stop()
	harness.Must(t, errors.Join(feeder.Wait(), feed.add()))
	p.awaitOutput(feed.kept())
	p.Kill()
	feed.inParquetSink(t)
	feed.hasEachIDOnce(t, "clean", ask)
}

func contendForStreams(t *testing.T, binary string) {
	feed := &idFeed{lake: t.TempDir()}
	arguments := []string{"lake=" + feed.lake, "--writable", "lake", "--state", t.TempDir()}
	harness.Must(t, feed.add())
	first := startProcess(t, binary, arguments...)
	first.run("CREATE STREAM billing AS " + keptIDs)
	first.run("CREATE STREAM copier WITH (interval = '10ms') INTO lake.clean AS " + keptIDs)
	begun := first.run("CALL begin_batch('billing')")

	second := startProcess(t, binary, arguments...)
	for _, statement := range []string{
		"CALL begin_batch('billing')", "CALL commit_batch('billing', 0)", "DROP STREAM billing", "DROP STREAM copier",
	} {
		second.WantFailure(statement, codes.FailedPrecondition, "another")
	}
	for range 5 {
		harness.Must(t, feed.add())
	}
	first.Kill()

	if again := second.run("CALL begin_batch('billing')"); len(again) != 1 || fmt.Sprint(again) != fmt.Sprint(begun) {
		t.Errorf("the survivor begins %v, want %v", again, begun)
	}
	second.run("DROP STREAM billing")
	second.awaitOutput(feed.kept())
	second.Kill()
	feed.inParquetSink(t)
}
