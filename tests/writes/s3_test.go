package writes

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"flightgate/fileformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
	"flightgate/tests/services"
)

// inBucket opens sources on one prefix of a new bucket.
func inBucket(t *testing.T) func(fileformat.Options) *fileformat.Source {
	bucket := services.S3(t)
	return func(options fileformat.Options) *fileformat.Source {
		options.S3 = fileformat.S3Options{
			Endpoint: bucket.Endpoint, Region: bucket.Region, AccessKeyID: bucket.AccessKey, SecretAccessKey: bucket.SecretKey,
		}
		return open(t, "s3://"+bucket.Name+"/lake", options)
	}
}

// The cases take turns, as SeaweedFS may fail to make two buckets at once.
func TestS3(t *testing.T) {
	t.Parallel()
	t.Run("every mode", s3EveryMode)
	t.Run("concurrent appends all land", s3ConcurrentAppends)
	t.Run("a writer cut off while placing files", s3WriterCutOff)
	t.Run("batches of streams", func(t *testing.T) { exerciseBatches(t, inBucket(t)) })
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
