package writes

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"flightgate/fileformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
	"flightgate/tests/services"
)

// inBucket opens sources on one prefix of a new bucket.
func inBucket(t *testing.T) func(fileformat.Options) *fileformat.Source {
	lakes := lakesInBucket(t)
	return func(options fileformat.Options) *fileformat.Source { return lakes("lake", options) }
}

func lakesInBucket(t *testing.T) func(prefix string, options fileformat.Options) *fileformat.Source {
	bucket := services.S3(t)
	return func(prefix string, options fileformat.Options) *fileformat.Source {
		options.S3 = fileformat.S3Options{
			Endpoint: bucket.Endpoint, Region: bucket.Region, AccessKeyID: bucket.AccessKey, SecretAccessKey: bucket.SecretKey,
		}
		return open(t, "s3://"+bucket.Name+"/"+prefix, options)
	}
}

// The cases take turns, as SeaweedFS may fail to make two buckets at once.
func TestS3(t *testing.T) {
	t.Parallel()
	t.Run("every mode", s3EveryMode)
	t.Run("concurrent appends all land", s3ConcurrentAppends)
	t.Run("a writer cut off while placing files", s3WriterCutOff)
	t.Run("batches of streams", func(t *testing.T) { exerciseBatches(t, inBucket(t)) })
	t.Run("transactions", s3Transactions)
	t.Run("upload in parts", s3UploadInParts)
}

func s3EveryMode(t *testing.T) {
	source := inBucket(t)
	exercise(t, source(fileformat.Options{Writable: true}), source(fileformat.Options{}))
}

func s3ConcurrentAppends(t *testing.T) {
	source := inBucket(t)
	must(t, put(source(fileformat.Options{Writable: true}), change(pushdown.Create), ""))
	var writers errgroup.Group
	var want []string
	for id := range 6 {
		own := source(fileformat.Options{Writable: true})
		writers.Go(func() error { return put(own, change(pushdown.Append), across(id)) })
		want = append(want, across(id))
	}
	must(t, writers.Wait())
	equal(t, rowsOf(t, source(fileformat.Options{})), strings.Join(want, " "))
}

// expired takes one writer's lease to have run out.
type expired struct {
	storage.Store
	marker string
}

func (e expired) Seize(ctx context.Context, marker string) (func(), bool, error) {
	if marker == e.marker {
		return func() {}, true, nil
	}
	return e.Store.Seize(ctx, marker)
}

func s3WriterCutOff(t *testing.T) {
	source, store, moves := inBucket(t), &stepped{}, 0
	must(t, put(source(fileformat.Options{Writable: true}), change(pushdown.Create), firstRows))
	store.before = func(kind, _ string) error {
		if kind == "move" {
			moves++
		}
		if moves > 2 {
			return pushdown.Errorf(pushdown.Unavailable, "cut off")
		}
		return nil
	}
	fails(t, put(source(store.options()), change(pushdown.Overwrite), across(3)), pushdown.Unavailable, "cut off")
	equal(t, rowsOf(t, source(fileformat.Options{})), firstRows)

	staged, err := store.List(t.Context(), "events/_flightgate/staging")
	must(t, err)
	_, dead, err := store.Seize(t.Context(), staged[0].Path)
	must(t, err)
	equal(t, dead, false)

	next := source(fileformat.Options{Writable: true, Intercept: func(store storage.Store) storage.Store {
		return expired{store, staged[0].Path}
	}})
	must(t, put(next, change(pushdown.Append), "4:a"))
	equal(t, rowsOf(t, next), "1:a 2:b 4:a")
	for folder, want := range map[string]int{"_flightgate/staging": 0, "p=a": 2, "p=b": 1, "p=c": 0, "p=d": 0} {
		left, _ := store.List(t.Context(), "events/"+folder) // an empty folder is not found
		equal(t, fmt.Sprint(folder, len(left)), fmt.Sprint(folder, want))
	}
}

func s3Transactions(t *testing.T) {
	lake, writes := lakesInBucket(t), fileformat.Options{Writable: true}
	exerciseTransactions(t, lake("steps", writes), lake("steps", fileformat.Options{}))
	exerciseSchemas(t, lake("schemas", writes))
	s3ReaderOfAnotherToolsTable(t, func(options fileformat.Options) *fileformat.Source { return lake("trust", options) })
	for _, name := range []string{"edit", "alter", "compact", "rename", "archive", "restore"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, outcomes := scenarios[name], map[string]bool{}
			for step, isCut := 0, true; isCut; step++ {
				var rows string
				rows, isCut = s3CutOffAt(t, s, step, func(options fileformat.Options) *fileformat.Source { return lake(fmt.Sprint(name, step), options) })
				outcomes[rows] = true
			}
			equal(t, fmt.Sprint(outcomes), fmt.Sprint(map[string]bool{s.before: true, s.after: true}))
		})
	}
}

// A read-only gateway trusts its listing of a table without a journal, but not beside news of another.
func s3ReaderOfAnotherToolsTable(t *testing.T, source func(fileformat.Options) *fileformat.Source) {
	store := &stepped{}
	source(store.options())
	file, err := store.Create(t.Context(), "events/p=a/0.parquet")
	must(t, err)
	must(t, parquet.Write(file, []idRow{{1}}))
	must(t, file.Close())
	writer, reader := source(fileformat.Options{Writable: true}), source(fileformat.Options{})
	must(t, together(creating("archive", ""))(writer))
	equal(t, stateOf(t, reader), "1:a; archive ")
	must(t, together(appending("events", "2:a"), appending("archive", "2:a"))(writer))
	_, err = reader.Table(t.Context(), named("archive"))
	must(t, err)
	equal(t, stateOf(t, reader), "1:a 2:a; archive 2:a")
}

// leaseless takes every writer's lease to have run out.
type leaseless struct{ storage.Store }

func (leaseless) Seize(context.Context, string) (func(), bool, error) { return func() {}, true, nil }

// s3CutOffAt lets a writer make so many changes, and checks the lake before and after recovery.
func s3CutOffAt(t *testing.T, s scenario, step int, source func(fileformat.Options) *fileformat.Source) (rows string, isCut bool) {
	store := &stepped{}
	store.before = func(kind, _ string) error {
		if !slices.Contains([]string{"sync", "mkdir", "rmdir", "create", "write"}, kind) { // which send nothing
			step--
		}
		if step < 0 {
			return pushdown.Errorf(pushdown.Unavailable, "cut off")
		}
		return nil
	}
	s.fill(t, source(fileformat.Options{Writable: true}))
	err := s.run(source(store.options()))
	if rows = s.stateOf(t, source(fileformat.Options{})); err == nil {
		equal(t, rows, s.after)
	}
	source(fileformat.Options{Writable: true, Intercept: func(store storage.Store) storage.Store { return leaseless{store} }})
	left := func() (staged, data int) {
		for _, name := range objectsIn(t, store, storage.Root) {
			staged, data = staged+strings.Count(name, "/staging/"), data+strings.Count(name, ".parquet")
		}
		return staged, data
	}
	staged, _ := left()
	for deadline := time.Now().Add(time.Minute); staged > 0 && time.Now().Before(deadline); staged, _ = left() {
		time.Sleep(10 * time.Millisecond) // as recovery runs in the background
	}
	equal(t, staged, 0)
	_, data := left()
	recovered := source(fileformat.Options{})
	equal(t, s.stateOf(t, recovered), rows)
	names, err := recovered.Tables(t.Context())
	must(t, err)
	for _, name := range names {
		table, err := recovered.Table(t.Context(), name)
		must(t, err)
		files, err := filesOf(table)
		must(t, err)
		data -= files
	}
	equal(t, data, 0)
	store.mu.Lock()
	defer store.mu.Unlock()
	return rows, step < 0
}

func objectsIn(t *testing.T, store storage.Store, folder string) (names []string) {
	entries, err := store.List(t.Context(), folder)
	if pushdown.CodeOf(err) != pushdown.NotFound {
		must(t, err)
	}
	for _, entry := range entries {
		if entry.Folder {
			names = append(names, objectsIn(t, store, entry.Path)...)
		} else {
			names = append(names, entry.Path)
		}
	}
	return names
}

func s3UploadInParts(t *testing.T) {
	store, content := &stepped{}, make([]byte, 17<<20)
	inBucket(t)(store.options())
	_, err := rand.NewChaCha8([32]byte{}).Read(content)
	must(t, err)
	upload := func(name string, cancelled bool) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		file, err := store.Create(ctx, name)
		must(t, err)
		_, err = file.Write(content)
		if must(t, err); cancelled {
			cancel()
		}
		return file.Close()
	}
	fails(t, upload("cancelled", true), pushdown.Canceled, "")
	must(t, upload("a b+é%", false))
	must(t, store.Move(t.Context(), "a b+é%", "moved"))
	fails(t, store.CreateIfAbsent(t.Context(), "moved", "", nil), pushdown.AlreadyExists, "moved")
	entries, err := store.List(t.Context(), storage.Root)
	must(t, err)
	equal(t, len(entries), 2)
	file, err := store.Open(t.Context(), entries[1].Object)
	must(t, err)
	read, err := io.ReadAll(io.NewSectionReader(file, 0, entries[1].Size))
	must(t, err)
	must(t, file.Close())
	equal(t, bytes.Equal(read, content), true)
}
