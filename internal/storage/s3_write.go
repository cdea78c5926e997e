package storage

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"flightgate/internal/room"
	"flightgate/pushdown"
)

// slowRequest is how long a request that carries or copies data may take.
const slowRequest = 5 * time.Minute

func (b *bucketStore) Local() bool                                { return false }
func (b *bucketStore) Direct(string) error                        { return nil }
func (b *bucketStore) MakeFolder(context.Context, string) error   { return nil }
func (b *bucketStore) RemoveFolder(context.Context, string) error { return nil }
func (b *bucketStore) Sync(context.Context, string) error         { return nil }
func (b *bucketStore) Lock(string) (func(), bool, error)          { return nothing, true, nil }

func (b *bucketStore) Probe(ctx context.Context, name string) (Entry, bool, error) {
	key, err := b.key(name)
	if err != nil {
		return Entry{}, false, err
	}
	return b.object(ctx, name, key)
}

// change sends a request that alters the object with this name.
func (b *bucketStore) change(ctx context.Context, name string, request func(a attempt, key *string) error) error {
	key, err := b.key(name)
	if err != nil {
		return err
	}
	if b.single.Load() {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the source is the single object %q; serve a prefix to write to it", b.Name())
	}
	err = b.retrying(ctx, func(a attempt) error {
		a.allow(slowRequest)
		usual := a.options
		a.options = func(o *s3.Options) { // not every server knows the newer checksums
			usual(o)
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		return request(a, &key)
	})
	switch status, code := answerIn(err); {
	case err == nil:
		return nil
	case status == http.StatusPreconditionFailed, code == "ConditionalRequestConflict":
		return pushdown.Errorf(pushdown.AlreadyExists, "cannot write %q: it exists", b.url(key))
	case status == http.StatusForbidden:
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"cannot write %q: the gateway's credentials were refused; check that they may put and delete objects there", b.url(key))
	}
	return b.explain(ctx, "write", key, err)
}

func (b *bucketStore) put(ctx context.Context, name string, content *io.SectionReader, ifNoneMatch *string) error {
	return b.change(ctx, name, func(a attempt, key *string) error {
		_, err := a.client.PutObject(a.ctx, &s3.PutObjectInput{
			Bucket: &b.bucket, Key: key, Body: io.NewSectionReader(content.Outer()), IfNoneMatch: ifNoneMatch,
		}, a.options)
		return err
	})
}

func sectionOf(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

func (b *bucketStore) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	return &upload{store: b, ctx: ctx, name: name, content: room.Of(ctx).NewBuffer()}, ctx.Err()
}

func (b *bucketStore) CreateIfAbsent(ctx context.Context, name, _ string, content []byte) error {
	return b.put(ctx, name, sectionOf(content), new("*"))
}

func (b *bucketStore) Move(ctx context.Context, from, to string) error {
	return b.Copy(ctx, from, to, "")
}

func (b *bucketStore) Copy(ctx context.Context, from, to, _ string) error {
	source, err := b.key(from)
	if err != nil {
		return err
	}
	source = strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(b.bucket + "/" + source))
	return b.change(ctx, to, func(a attempt, key *string) error {
		_, err := a.client.CopyObject(a.ctx, &s3.CopyObjectInput{Bucket: &b.bucket, Key: key, CopySource: &source}, a.options)
		return err
	})
}

func (b *bucketStore) Remove(ctx context.Context, name string) error {
	return b.change(ctx, name, func(a attempt, key *string) error {
		_, err := a.client.DeleteObject(a.ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: key}, a.options)
		return err
	})
}
