package storage

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"flightgate/pushdown"
)

// These tests cover what the real server of the S3 tests never does.

func mockStore(t *testing.T, handler http.HandlerFunc) *bucketStore {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	store, err := Open("s3://bucket", S3Options{Endpoint: server.URL, Region: "us-east-1", AccessKeyID: "id", SecretAccessKey: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	return store.(*bucketStore)
}

func mockFile(t *testing.T, store *bucketStore, size int64) *remoteFile {
	opened, err := store.Open(t.Context(), Object{Path: "f", Size: size, Version: "v1"})
	check(t, err)
	file := opened.(*remoteFile)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func serveDigits(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"v1"`)
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
}

func TestServersThatMisbehave(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		text    string // of the error, if one is due
	}{
		"ignores If-Match": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("ETag", `"v2"`) }, `"f" changed`},
		"ignores Range": {func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serveDigits(w, r)
		}, "does not answer as S3"},
		"is in another region": {func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/") {
				serveDigits(w, r)
				return
			}
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			w.WriteHeader(http.StatusMovedPermanently)
		}, ""},
		"never answers": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "stopped answering"},
	} {
		t.Run(name, func(t *testing.T) {
			store, got := mockStore(t, c.handler), make([]byte, 3)
			if name == "never answers" {
				store.stall = time.Millisecond
			}
			_, err := mockFile(t, store, 10).ReadAt(got, 2)
			if c.text == "" && (err != nil || string(got) != "234") || !strings.Contains(fmt.Sprint(err), c.text) {
				t.Errorf("read %q: %v", got, err)
			}
		})
	}
}

func TestAWebPageIsNoEmptyListing(t *testing.T) {
	store := mockStore(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html></html>") })
	if _, err := store.List(t.Context(), Root); pushdown.CodeOf(err) != pushdown.FailedPrecondition {
		t.Errorf("got %v", err)
	}
}

func TestPrefetchedMemoryIsBoundedAndFreed(t *testing.T) {
	store := mockStore(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	file := mockFile(t, store, 4*maxHeld)
	if file.Prefetch([][2]int64{{0, 4 * maxHeld}}); store.held.Load() != maxHeld {
		t.Errorf("%d bytes are held, want %d", store.held.Load(), maxHeld)
	}
	if err := file.Close(); err != nil || store.held.Load() != 0 {
		t.Errorf("%d bytes are held after Close: %v", store.held.Load(), err)
	}
	if _, err := file.ReadAt(make([]byte, 1), 0); pushdown.CodeOf(err) != pushdown.CodeOf(context.Canceled) {
		t.Errorf("a read after Close: %v", err)
	}
}

func TestKeysThatAreNoPaths(t *testing.T) {
	folders := tree{}
	for key, size := range map[string]int64{"d": 0, "d/f": 1, "empty": 0, "/x": 1, "/y": 1, "../z": 1} {
		folders.add("t", key, types.Object{Size: &size, ETag: new("v")})
	}
	entries, _ := folders.entries("t")
	var got []string
	for _, entry := range entries {
		got = append(got, fmt.Sprint(entry.Path, " ", entry.Folder, " ", entry.Err != nil))
	}
	if want := []string{"t// false true", "t/../ false true", "t/d true false", "t/empty false false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryListingFollowsEmptyPages(t *testing.T) {
	keys := []string{"_delta_log/0.json", "lake/a/f", "lake/a/g"}
	store := mockStore(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		pages := []string{"", ""}
		for _, key := range keys {
			rest, ok := strings.CutPrefix(key, query.Get("prefix"))
			if folder, _, cut := strings.Cut(rest, "/"); ok && cut && query.Has("delimiter") {
				pages = append(pages, "<CommonPrefixes><Prefix>"+query.Get("prefix")+folder+"/</Prefix></CommonPrefixes>", "")
			} else if ok {
				pages = append(pages, "<Contents><Key>"+key+"</Key><Size>1</Size><ETag>v</ETag></Contents>", "")
			}
		}
		at := len(query.Get("continuation-token"))
		_, _ = fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%v</IsTruncated><NextContinuationToken>%s</NextContinuationToken>%s</ListBucketResult>",
			at+1 < len(pages), strings.Repeat("x", at+1), pages[at])
	})
	store.root = "lake"
	ctx := t.Context()
	folder, err := store.Stat(ctx, "a")
	check(t, err)
	file, found, err := store.Probe(ctx, "a/g")
	check(t, err)
	entries, err := store.List(ctx, "a")
	check(t, err)
	above, _ := store.Above(ctx, "_delta_log")
	_, err = store.Stat(ctx, "b")
	if got := fmt.Sprint(folder.Folder, found, file.Size, len(entries), above, pushdown.CodeOf(err) == pushdown.NotFound); got != "true true 1 2 [0.json] true" {
		t.Errorf("got %s", got)
	}
}

func TestAListingThatGoesInCirclesFails(t *testing.T) {
	store := mockStore(t, func(w http.ResponseWriter, r *http.Request) {
		next := map[bool]string{true: "b", false: "a"}[r.URL.Query().Get("continuation-token") == "a"]
		_, _ = fmt.Fprintf(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken></ListBucketResult>", next)
	})
	if _, err := store.Stat(t.Context(), "a"); pushdown.CodeOf(err) != pushdown.Unavailable {
		t.Errorf("got %v", err)
	}
}

func TestUnfinishedUploadsAreAbandonedOnEveryPage(t *testing.T) {
	aborted := make(chan string, 2)
	store := mockStore(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			aborted <- r.URL.Path
			return
		}
		key := r.URL.Query().Get("key-marker") + "a"
		_, _ = fmt.Fprintf(w, "<ListMultipartUploadsResult><IsTruncated>%v</IsTruncated><NextKeyMarker>%s</NextKeyMarker>"+
			"<Upload><Key>%[2]s</Key><UploadId>1</UploadId></Upload></ListMultipartUploadsResult>", key == "a", key)
	})
	if store.abandonAll(t.Context(), "a"); len(aborted) != 2 {
		t.Errorf("%d of 2 uploads were abandoned", len(aborted))
	}
}
