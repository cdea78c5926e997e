package s3_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"flightgate/internal/storage"
	"flightgate/pushdown"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func TestMain(m *testing.M) { services.Main(m) }

var must = harness.Must

// site is a bucket behind a proxy.
type site struct {
	*services.Bucket
	proxy *services.S3Proxy
}

func newSite(t testing.TB) site {
	bucket := services.S3(t)
	return site{bucket, bucket.Proxy()}
}

func (s site) options() storage.S3Options {
	return storage.S3Options{Endpoint: s.proxy.Endpoint, Region: s.Region, AccessKeyID: s.AccessKey, SecretAccessKey: s.SecretKey}
}

func openStore(t *testing.T, location string, options storage.S3Options) storage.Store {
	store, err := storage.Open(location, options)
	must(t, err)
	t.Cleanup(func() { must(t, store.(io.Closer).Close()) })
	return store
}

func (s site) store(t *testing.T, prefix string) storage.Store {
	return openStore(t, "s3://"+s.Name+"/"+prefix, s.options())
}

// file stores random bytes and opens them.
func (s site) file(ctx context.Context, t *testing.T, size int) (storage.Remote, []byte) {
	content := make([]byte, size)
	_, err := rand.NewChaCha8([32]byte{}).Read(content)
	must(t, err)
	s.Put(map[string]string{"data.bin": string(content)})
	store := s.store(t, "")
	entry, err := store.Stat(ctx, "data.bin")
	must(t, err)
	file, err := store.Open(ctx, entry.Object)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return file.(storage.Remote), content
}

func names(ctx context.Context, t *testing.T, store storage.Store, folder string) (found []string) {
	t.Helper()
	entries, err := store.List(ctx, folder)
	must(t, err)
	for _, entry := range entries {
		if must(t, entry.Err); entry.Folder {
			entry.Name += "/"
		}
		found = append(found, entry.Name)
	}
	return found
}

func wantError(t *testing.T, err error, code pushdown.Code, text string) {
	t.Helper()
	if err == nil || pushdown.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (code %d), want code %d and %q", err, pushdown.CodeOf(err), code, text)
	}
}

func TestListingIsPaged(t *testing.T) {
	s, objects := newSite(t), map[string]string{"lake/tt/beside": "x"}
	var folders []string
	for i := range 1100 {
		folders = append(folders, fmt.Sprintf("day=%04d/", i))
		objects["lake/t/"+folders[i]+"part"] = "x"
	}
	s.Put(objects)
	store, ctx := s.store(t, "lake"), storage.WithWalk(t.Context(), "t")
	if got := names(ctx, t, store, "t"); !slices.Equal(got, folders) {
		t.Fatalf("listed %d folders of %d", len(got), len(folders))
	}
	for _, folder := range folders {
		if got := names(ctx, t, store, "t/"+strings.TrimSuffix(folder, "/")); !slices.Equal(got, []string{"part"}) {
			t.Fatalf("%s holds %q", folder, got)
		}
	}
	if lists := s.proxy.Lists.Load(); lists != 4 {
		t.Errorf("%d requests, want two pages of folders and two of objects", lists)
	}
}

func TestOddKeysAndMarkers(t *testing.T) {
	s := newSite(t)
	odd := []string{"100%.csv", "a b.csv", "a%2Fb.csv", "a&<b>#?.csv", "a+b.csv", "é=日本.csv"}
	objects := map[string]string{"a +%/t/marked/": "", "a +%/t/marked_$folder$": "", "a +%/t/marked/f": "x"}
	for _, name := range odd {
		objects["a +%/t/x +%=1/"+name] = name
	}
	s.Put(objects)
	store := s.store(t, "a +%/")
	for _, ctx := range []context.Context{t.Context(), storage.WithWalk(t.Context(), storage.Root)} {
		for folder, want := range map[string][]string{"t": {"marked/", "x +%=1/"}, "t/marked": {"f"}, "t/x +%=1": odd} {
			if got := names(ctx, t, store, folder); !slices.Equal(got, want) {
				t.Errorf("%s holds %q, want %q", folder, got, want)
			}
		}
		_, err := store.List(ctx, "t/mark")
		wantError(t, err, pushdown.NotFound, "t/mark")
	}
	for _, name := range odd {
		entry, err := store.Stat(t.Context(), "t/x +%=1/"+name)
		must(t, err)
		file, err := store.Open(t.Context(), entry.Object)
		must(t, err)
		if got, err := io.ReadAll(io.NewSectionReader(file, 0, 100)); err != nil || string(got) != name {
			t.Errorf("%s holds %q: %v", name, got, err)
		}
		must(t, file.Close())
	}
	if entry, err := store.Stat(t.Context(), "t/marked"); err != nil || !entry.Folder {
		t.Errorf("a folder is %+v: %v", entry, err)
	}
	_, err := store.Stat(t.Context(), "t/mark")
	wantError(t, err, pushdown.NotFound, "t/mark")
	_, err = store.Stat(t.Context(), "t/../../x")
	wantError(t, err, pushdown.PermissionDenied, "outside the source")
}

func TestOneObjectInsideALoggedTable(t *testing.T) {
	s := newSite(t)
	s.Put(map[string]string{"t/_delta_log/0.json": "{}", "t/k=1/a.csv": "a", "t/k=1/a.csv.bak": "b"})
	store := s.store(t, "t/k=1/a.csv")
	if got := names(t.Context(), t, store, storage.Root); !slices.Equal(got, []string{"a.csv"}) {
		t.Errorf("the root holds %q", got)
	}
	_, err := store.Stat(t.Context(), "a.csv.bak")
	wantError(t, err, pushdown.NotFound, "a.csv.bak")
	if log, found := store.Above(t.Context(), "_delta_log"); !found || !slices.Equal(log, []string{"0.json"}) {
		t.Errorf("the log above holds %q", log)
	}
	if _, found := store.Above(t.Context(), ".hoodie"); found {
		t.Error("found a folder that does not exist")
	}
}

func readRange(t *testing.T, file storage.File, content []byte, r [2]int64) {
	t.Helper()
	got := make([]byte, r[1])
	if _, err := file.ReadAt(got, r[0]); err != nil || !bytes.Equal(got, content[r[0]:r[0]+r[1]]) {
		t.Fatalf("wrong bytes at %v: %v", r, err)
	}
}

func TestAnnouncedRangesAreCoalesced(t *testing.T) {
	s := newSite(t)
	file, content := s.file(t.Context(), t, 1<<20)
	ranges := [][2]int64{{500_000, 1000}, {100, 900}, {2000, 1000}, {1000, 500}, {100, 900}}
	file.Prefetch(ranges)
	for _, r := range ranges {
		readRange(t, file, content, r)
	}
	if gets, sent := s.proxy.Gets.Load(), s.proxy.Bytes.Load(); gets != 2 || sent != 3900 {
		t.Errorf("%d requests for %d bytes, want 2 for 3900", gets, sent)
	}
	if readRange(t, file, content, ranges[0]); s.proxy.Gets.Load() != 3 {
		t.Error("a range was kept after its read")
	}
}

func TestAnyReadsGiveTheObjectsBytes(t *testing.T) {
	const size = 9 << 20
	file, content := newSite(t).file(t.Context(), t, size)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() [2]int64 {
		offset := random.Int64N(size)
		return [2]int64{offset, min(random.Int64N(1<<random.IntN(24))+1, size-offset)}
	}
	for i := range 100 {
		if i > 20 {
			file.Prefetch([][2]int64{pick(), pick()})
		}
		r := pick()
		readRange(t, file, content, [2]int64{r[0], r[1] / 2})
		readRange(t, file, content, [2]int64{r[0] + r[1]/2, r[1] - r[1]/2})
	}
}

func TestSequentialReadsAreFetchedAheadThroughFaults(t *testing.T) {
	s := newSite(t)
	file, content := s.file(t.Context(), t, 6<<20)
	read := func() (gets int64) {
		before := s.proxy.Gets.Load()
		for offset := int64(0); offset < int64(len(content)); offset += 4096 {
			readRange(t, file, content, [2]int64{offset, 4096})
		}
		return s.proxy.Gets.Load() - before
	}
	if gets := read(); gets > 8 || s.proxy.Bytes.Load() != int64(len(content)) {
		t.Errorf("%d requests for %d bytes", gets, s.proxy.Bytes.Load())
	}
	s.proxy.Spoil(func(get int64) services.Fault { return services.Fault(get % 3) })
	if gets := read(); gets < 12 {
		t.Errorf("only %d requests, though most failed", gets)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	for fault, text := range map[services.Fault]string{services.Busy: "SlowDown", services.Cut: "unexpected EOF"} {
		s := newSite(t)
		file, _ := s.file(t.Context(), t, 100_000)
		s.proxy.Spoil(func(int64) services.Fault { return fault })
		_, err := file.ReadAt(make([]byte, 50_000), 10)
		wantError(t, err, pushdown.Unavailable, text)
		wantError(t, err, pushdown.Unavailable, "data.bin")
		if gets := s.proxy.Gets.Load(); gets != 5 {
			t.Errorf("%d tries, want 5", gets)
		}
	}
}

func TestCancelEndsRequests(t *testing.T) {
	s := newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	file, _ := s.file(ctx, t, 1<<20)
	s.proxy.Spoil(func(get int64) services.Fault {
		if get == 2 {
			cancel()
		}
		return services.Hang
	})
	file.Prefetch([][2]int64{{0, 1000}, {500_000, 1000}})
	_, err := file.ReadAt(make([]byte, 1000), 0)
	wantError(t, err, pushdown.Canceled, "")
	must(t, file.Close())
	for s.proxy.Open.Load() > 0 { // a request left open runs into the test's timeout
		time.Sleep(time.Millisecond)
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	s := newSite(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	for name, c := range map[string]struct {
		bucket string
		adjust func(*storage.S3Options)
		code   pushdown.Code
		text   string
	}{
		"bucket":    {"absent", func(*storage.S3Options) {}, pushdown.FailedPrecondition, `bucket "absent" does not exist`},
		"secret":    {s.Name, func(o *storage.S3Options) { o.SecretAccessKey += "x" }, pushdown.FailedPrecondition, "SignatureDoesNotMatch"},
		"key":       {s.Name, func(o *storage.S3Options) { o.AccessKeyID = s.SecretKey }, pushdown.FailedPrecondition, "InvalidAccessKeyId"},
		"anonymous": {s.Name, func(o *storage.S3Options) { o.Anonymous = true }, pushdown.FailedPrecondition, "credentials were refused"},
		"endpoint":  {s.Name, func(o *storage.S3Options) { o.Endpoint = closed.URL }, pushdown.Unavailable, "connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			options := s.options()
			c.adjust(&options)
			_, err := openStore(t, "s3://"+c.bucket+"/lake", options).List(t.Context(), storage.Root)
			if wantError(t, err, c.code, c.text); strings.Contains(fmt.Sprint(err), s.SecretKey) {
				t.Errorf("the secret is in %q", err)
			}
		})
	}
}
