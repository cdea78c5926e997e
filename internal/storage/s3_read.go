package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// pinned fetches ranges of one version of an object.
type pinned struct {
	*connection
	key     string
	object  Object
	observe func(bytes int)
}

// fetch fills a buffer. After a cut it asks only for what is missing.
func (p *pinned) fetch(ctx context.Context, buffer []byte, offset int64) error {
	err := p.retrying(ctx, func(a attempt) error {
		n, err := p.get(a, buffer, offset)
		if buffer, offset = buffer[n:], offset+int64(n); p.observe != nil {
			p.observe(n)
		}
		return err
	})
	switch status, code := answerIn(err); {
	case err == nil:
		return nil
	case status == http.StatusNotFound && code != "NoSuchBucket":
		return changed(p.object.Path, "was removed")
	case status == http.StatusPreconditionFailed: // which some stores also say of a missing object
		return changed(p.object.Path, "changed or was removed")
	case status == http.StatusRequestedRangeNotSatisfiable, errors.Is(err, errChanged):
		return changed(p.object.Path, "changed")
	}
	return p.explain(ctx, "read", p.key, err)
}

func (p *pinned) get(a attempt, buffer []byte, offset int64) (done int, err error) {
	wanted := fmt.Sprintf("%d-%d", offset, offset+int64(len(buffer))-1)
	answer, err := a.client.GetObject(a.ctx, &s3.GetObjectInput{
		Bucket: &p.bucket, Key: &p.key, Range: new("bytes=" + wanted), IfMatch: new(`"` + p.object.Version + `"`),
	}, a.options)
	if err != nil {
		return 0, err
	}
	defer func() { _ = answer.Body.Close() }() // nothing was written
	whole := answer.ContentRange == nil && offset == 0 && aws.ToInt64(answer.ContentLength) == p.object.Size
	switch {
	case bareTag(answer.ETag) != p.object.Version: // not every server heeds If-Match
		return 0, errChanged
	case !whole && aws.ToString(answer.ContentRange) != fmt.Sprintf("bytes %s/%d", wanted, p.object.Size):
		return 0, errNotS3
	}
	for done < len(buffer) && err == nil {
		var n int
		n, err = answer.Body.Read(buffer[done:])
		done += n
		a.progress()
	}
	switch {
	case done == len(buffer):
		return done, nil
	case errors.Is(err, io.EOF):
		return done, io.ErrUnexpectedEOF
	}
	return done, err
}
