package storage

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"flightgate/pushdown"
)

// aboveLife is how long the answer of Above is kept: it costs a request for
// each enclosing folder, and seldom changes.
const aboveLife = time.Minute

// S3Options overrides what the AWS SDK finds in the environment and its files.
type S3Options struct {
	Endpoint, Region, Profile                  string
	AccessKeyID, SecretAccessKey, SessionToken string
	// Anonymous leaves requests unsigned, for a public bucket.
	Anonymous bool
	// PathStyle, if nil, is on for a custom endpoint.
	PathStyle *bool
}

// bucketStore is the objects under one prefix of a bucket. Its files are [Remote].
type bucketStore struct {
	bucket string
	root   string       // without a final slash; empty for the whole bucket
	single atomic.Bool  // the root was last seen to be an object
	held   atomic.Int64 // the bytes that its files have fetched in advance
	above  sync.Map     // of enclosing, by name

	client    func() (*s3.Client, error) // made on first use, as that may ask the network
	transport atomic.Pointer[http.Transport]
	region    atomic.Pointer[string] // where the bucket turned out to be
	stall     time.Duration
}

type enclosing struct {
	names []string
	found bool
	asked time.Time
}

// openBucket makes no request. Its location is BUCKET/PREFIX.
func openBucket(location string, options S3Options) (Store, error) {
	bucket, root, _ := strings.Cut(location, "/")
	switch {
	case bucket == "" || strings.ContainsAny(bucket, ":@? "):
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the location names no bucket; write s3://BUCKET/PREFIX")
	case (options.AccessKeyID == "") != (options.SecretAccessKey == "") || options.SessionToken != "" && options.AccessKeyID == "":
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "give both access_key_id and secret_access_key, or no keys at all")
	case options.Endpoint != "" && !isEndpoint(options.Endpoint):
		return nil, errEndpoint
	}
	b := &bucketStore{bucket: bucket, root: strings.TrimRight(root, "/"), stall: stallTimeout}
	b.client = sync.OnceValues(func() (*s3.Client, error) { return b.newClient(options) })
	return b, nil
}

func (b *bucketStore) Name() string { return path.Base(b.bucket + "/" + b.root) }

// key refuses "..", which some servers would resolve.
func (b *bucketStore) key(name string) (string, error) {
	switch {
	case !fs.ValidPath(name):
		return "", pushdown.Errorf(pushdown.PermissionDenied, "cannot read %q: it is outside the source", name)
	case name == Root, b.single.Load() && name == b.Name():
		return b.root, nil
	}
	return asPrefix(b.root) + name, nil
}

func asPrefix(key string) string {
	if key == "" {
		return ""
	}
	return key + "/"
}

func (b *bucketStore) List(ctx context.Context, folder string) ([]Entry, error) {
	key, err := b.key(folder)
	if err != nil {
		return nil, err
	}
	folders, err := b.foldersAround(ctx, folder, key)
	if err != nil {
		return nil, err
	}
	entries, found := folders.entries(folder)
	switch {
	case folder == Root && !found && b.root != "":
		return b.listSingle(ctx)
	case folder == Root:
		b.single.Store(false)
	case !found:
		return nil, absent(folder)
	}
	return entries, nil
}

// listSingle lists a root that is no folder: it is one object, or nothing yet.
func (b *bucketStore) listSingle(ctx context.Context) ([]Entry, error) {
	entry, found, err := b.object(ctx, b.Name(), b.root)
	if errors.As(err, new(refusal)) {
		return nil, nil // a policy may allow only what is beneath the prefix
	}
	if err != nil {
		return nil, err
	}
	if b.single.Store(found); !found {
		return nil, nil
	}
	return []Entry{entry}, nil
}

func (b *bucketStore) Stat(ctx context.Context, name string) (Entry, error) {
	folder := Entry{Object: Object{Path: name}, Name: path.Base(name), Folder: true}
	key, err := b.key(name)
	if err != nil || name == Root {
		return folder, err
	}
	file, isFile, err := b.object(ctx, name, key)
	if err != nil || isFile && file.Size > 0 {
		return file, err
	}
	switch below, err := b.page(ctx, &s3.ListObjectsV2Input{Prefix: new(key + "/"), MaxKeys: new(int32(1))}); {
	case err != nil:
		return file, err
	case len(below.Contents) > 0:
		return folder, nil
	case !isFile:
		return file, absent(name)
	}
	return file, nil
}

// object looks a key up by listing: the answer to HEAD has no error code, and
// its time is coarser than a listing's.
func (b *bucketStore) object(ctx context.Context, name, key string) (_ Entry, found bool, err error) {
	page, err := b.page(ctx, &s3.ListObjectsV2Input{Prefix: &key, Delimiter: new("/"), MaxKeys: new(int32(2))})
	if err == nil {
		for _, object := range page.Contents {
			if aws.ToString(object.Key) == key {
				return fileEntry(name, object), true, nil
			}
		}
	}
	return Entry{Object: Object{Path: name}}, false, err
}

func absent(name string) error {
	return pushdown.Errorf(pushdown.NotFound, "cannot read %q: %w", name, fs.ErrNotExist)
}

// Open makes no request: each read checks the version for itself.
func (b *bucketStore) Open(ctx context.Context, object Object) (File, error) {
	key, err := b.key(object.Path)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f := &remoteFile{store: b, key: key, object: object, slots: make(chan struct{}, requestsPerFile)}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f, nil
}

// Check has nothing left to prove, as every read was pinned.
func (b *bucketStore) Check(context.Context, Object) error { return nil }

func (b *bucketStore) Above(ctx context.Context, name string) (names []string, found bool) {
	if known, ok := b.above.Load(name); ok && time.Since(known.(enclosing).asked) < aboveLife {
		return known.(enclosing).names, known.(enclosing).found
	}
	answer, certain := enclosing{asked: time.Now()}, true
	for folder := b.root; folder != "" && !answer.found; {
		folder = folder[:max(strings.LastIndex(folder, "/"), 0)]
		page, err := b.page(ctx, &s3.ListObjectsV2Input{Prefix: new(asPrefix(folder) + name + "/"), Delimiter: new("/")})
		if err != nil {
			certain = certain && errors.As(err, new(refusal))
			continue
		}
		answer.found = len(page.Contents)+len(page.CommonPrefixes) > 0
		for _, object := range page.Contents {
			answer.names = append(answer.names, path.Base(aws.ToString(object.Key)))
		}
	}
	if certain {
		b.above.Store(name, answer)
	}
	return answer.names, answer.found
}
