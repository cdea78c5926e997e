package parquet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/pushdown"
)

// remoteFile counts the round trips that a reader has to wait for, one after
// another. Whatever was announced before a wait arrives during it.
type remoteFile struct {
	*testFile
	held                map[[2]int64]int // the round in which each arrives
	rounds, unannounced int
	fetched             int64
	holding, mostHeld   int64
}

func (f *remoteFile) Prefetch(ranges [][2]int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range ranges {
		f.held[r] = f.rounds + 1
		f.fetched, f.holding = f.fetched+r[1], f.holding+r[1]
	}
	f.mostHeld = max(f.mostHeld, f.holding)
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	r := [2]int64{offset, int64(len(p))}
	if round, ok := f.held[r]; ok {
		delete(f.held, r)
		f.rounds, f.holding = max(f.rounds, round), f.holding-r[1]
	} else {
		f.rounds, f.unannounced, f.fetched = f.rounds+1, f.unannounced+1, f.fetched+r[1]
	}
	f.mu.Unlock()
	return f.testFile.ReadAt(p, offset)
}

// remoteTable has 8 row groups: a counts, b is scattered, and c is a text.
func remoteTable(t *testing.T, properties ...arrowparquet.WriterProperty) *testFile {
	const rows = 160_000
	columns := make([][]pushdown.Value, 3)
	for i := range int64(rows) {
		columns[0] = append(columns[0], pushdown.IntValue(bigint, i))
		columns[1] = append(columns[1], pushdown.IntValue(bigint, i*7919%rows))
		columns[2] = append(columns[2], text(fmt.Sprintf("%020d", i%50)))
	}
	return open(t, write(t, columns, slices.Concat([]arrowparquet.WriterProperty{
		arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDictionaryFor("c", true), arrowparquet.WithBatchSize(500),
		arrowparquet.WithDataPageSize(2 << 10), arrowparquet.WithMaxRowGroupLength(rows / 8),
	}, properties)...))
}

func TestRemoteReadsTakeFewRounds(t *testing.T) {
	index := arrowparquet.WithPageIndexEnabled(true)
	plain, indexed := remoteTable(t), remoteTable(t, index)
	bloomed := remoteTable(t, index, arrowparquet.WithBloomFilterEnabledFor("b", true), arrowparquet.WithMaxBloomFilterBytes(64<<10))
	where := func(column string, op pushdown.Op, constants ...any) []pushdown.Expr {
		return []pushdown.Expr{compare(column, op, valuesOf(bigint, constants...)...)}
	}
	for _, c := range []struct {
		name                  string
		file                  *testFile
		filters               []pushdown.Expr
		limit                 int64
		rows, rounds, percent int
	}{
		{"scan", indexed, nil, 0, 160_000, 1, 100},
		{"limit", indexed, nil, 10, 10, 2, 1},
		{"lookup", indexed, where("a", pushdown.Equal, 87654), 0, 1, 3, 1},
		{"lookup with no index", plain, where("a", pushdown.Equal, 87654), 0, 1, 2, 13},
		{"two lookups", indexed, where("a", pushdown.In, 80001, 99999), 0, 2, 3, 2},
		{"bloom lookup", bloomed, where("b", pushdown.Equal, 87654), 0, 1, 3, 8},
		{"scattered lookup", plain, where("b", pushdown.Equal, 87654), 0, 1, 2, 55},
		{"half of the rows", indexed, where("b", pushdown.Less, 80_000), 0, 80_000, 3, 100},
	} {
		request := everything(c.file.footer, c.filters...)
		request.Columns = append(request.Columns, request.Columns[0]) // two cursors on one chunk
		request.Limit, c.file.remote = c.limit, nil
		local := c.file.rows(t, request)
		remote := new(remoteFile)
		c.file.remote = remote
		expectRows(t, c.file.rows(t, request), local...)
		if len(local) != c.rows || remote.rounds > c.rounds || remote.unannounced > 0 || 100*int(remote.fetched) > c.percent*len(c.file.data) {
			t.Errorf("%s: %d rows in %d rounds, %d unannounced, with %d of %d bytes",
				c.name, len(local), remote.rounds, remote.unannounced, remote.fetched, len(c.file.data))
		}
	}
}

func TestRemoteReadsHoldBoundedMemory(t *testing.T) {
	const rows = 80 << 10
	column := slices.Repeat([]pushdown.Value{text(strings.Repeat("x", 1<<10))}, rows)
	for _, groupRows := range []int64{rows, rows / 16} {
		file := open(t, write(t, [][]pushdown.Value{column}, arrowparquet.WithDictionaryDefault(false), arrowparquet.WithMaxRowGroupLength(groupRows)))
		remote := &remoteFile{testFile: file, held: map[[2]int64]int{}}
		var read int64
		check(t, drain(remote, file.footer, everything(file.footer), pushdown.ReadOptions{}, func(batch arrow.RecordBatch) { read += batch.NumRows() }))
		if read != rows || remote.mostHeld > aheadBytes || remote.unannounced > 0 || remote.rounds > 4 || remote.fetched > int64(len(file.data)) {
			t.Errorf("%d rows in %d rounds, %d unannounced; held %d and fetched %d", read, remote.rounds, remote.unannounced, remote.mostHeld, remote.fetched)
		}
	}
}

func TestFailedRemoteReadsAreReported(t *testing.T) {
	file := remoteTable(t, arrowparquet.WithPageIndexEnabled(true))
	file.remote = new(remoteFile)
	request := everything(file.footer, compare("a", pushdown.Equal, pushdown.IntValue(bigint, 159_000)))
	file.rows(t, request)
	for n := range file.reads {
		file.failAt = n + 1
		_, err := file.try(t, request, true)
		expectError(t, err, pushdown.Unavailable, errDisk.Error())
	}
}

func TestPublicFilesReadRemotely(t *testing.T) {
	for _, path := range publicFiles(t) {
		file := openPath(t, path)
		local := file.where(t)
		file.remote = new(remoteFile)
		if expectRows(t, file.where(t), local...); file.remote.rounds > 1 {
			t.Errorf("%s took %d rounds", path, file.remote.rounds)
		}
	}
}
