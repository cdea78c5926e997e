package storage

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// fetch fills a buffer. After a cut it asks only for what is missing.
func (f *remoteFile) fetch(buffer []byte, offset int64) error {
	err := f.store.retrying(f.ctx, func(a attempt) error {
		n, err := f.get(a, buffer, offset)
		if buffer, offset = buffer[n:], offset+int64(n); f.observe != nil {
			f.observe(n)
		}
		return err
	})
	switch status, code := answerIn(err); {
	case err == nil:
		return nil
	case status == http.StatusNotFound && code != "NoSuchBucket":
		return changed(f.object.Path, "was removed")
	case status == http.StatusPreconditionFailed: // which some stores also say of a missing object
		return changed(f.object.Path, "changed or was removed")
	case status == http.StatusRequestedRangeNotSatisfiable, errors.Is(err, errChanged):
		return changed(f.object.Path, "changed")
	}
	return f.store.explain(f.ctx, "read", f.key, err)
}

func (f *remoteFile) get(a attempt, buffer []byte, offset int64) (done int, err error) {
	wanted := fmt.Sprintf("%d-%d", offset, offset+int64(len(buffer))-1)
	answer, err := a.client.GetObject(a.ctx, &s3.GetObjectInput{
		Bucket: &f.store.bucket, Key: &f.key, Range: new("bytes=" + wanted), IfMatch: new(`"` + f.object.Version + `"`),
	}, a.options)
	if err != nil {
		return 0, err
	}
	defer func() { _ = answer.Body.Close() }() // nothing was written
	whole := answer.ContentRange == nil && offset == 0 && aws.ToInt64(answer.ContentLength) == f.object.Size
	switch {
	case bareTag(answer.ETag) != f.object.Version: // not every server heeds If-Match
		return 0, errChanged
	case !whole && aws.ToString(answer.ContentRange) != fmt.Sprintf("bytes %s/%d", wanted, f.object.Size):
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
