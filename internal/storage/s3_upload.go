package storage

import (
	"context"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"flightgate/internal/room"
)

const (
	// partBytes is the most that an upload holds.
	partBytes = 8 << 20
	// abandonTime bounds the discarding of an upload that has failed.
	abandonTime = 10 * time.Second
)

// upload sends an object in one request, or in parts once it outgrows one.
type upload struct {
	store *bucketStore
	ctx   context.Context
	name  string
	// content has been sent, and freed, up to sent.
	content *room.File
	sent    int64
	id      *string
	parts   []types.CompletedPart
	err     error
}

func (u *upload) Write(data []byte) (written int, _ error) {
	for written < len(data) && u.err == nil {
		n := min(len(data)-written, int(partBytes-u.pending().Size()))
		n, u.err = u.content.Write(data[written : written+n])
		if written += n; u.err == nil && u.pending().Size() == partBytes {
			u.err = u.store.change(u.ctx, u.name, u.sendPart)
		}
	}
	return written, u.err
}

func (u *upload) pending() *io.SectionReader {
	return io.NewSectionReader(u.content, u.sent, u.content.Size()-u.sent)
}

func (u *upload) sendPart(a attempt, key *string) error {
	if u.id == nil {
		started, err := a.client.CreateMultipartUpload(a.ctx, &s3.CreateMultipartUploadInput{Bucket: &u.store.bucket, Key: key}, a.options)
		if err != nil {
			return err
		}
		u.id = started.UploadId
	}
	number := new(int32(len(u.parts) + 1))
	sent, err := a.client.UploadPart(a.ctx, &s3.UploadPartInput{
		Bucket: &u.store.bucket, Key: key, UploadId: u.id, PartNumber: number, Body: u.pending(),
	}, a.options)
	if err == nil {
		u.content.Free(u.sent, u.pending().Size())
		u.parts, u.sent = append(u.parts, types.CompletedPart{ETag: sent.ETag, PartNumber: number}), u.content.Size()
	}
	return err
}

func (u *upload) complete(a attempt, key *string) error {
	if u.pending().Size() > 0 {
		if err := u.sendPart(a, key); err != nil {
			return err
		}
	}
	_, err := a.client.CompleteMultipartUpload(a.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &u.store.bucket, Key: key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
	}, a.options)
	return err
}

func (u *upload) Close() error {
	switch {
	case u.err != nil:
	case u.id == nil:
		u.err = u.store.put(u.ctx, u.name, u.pending(), nil)
	default:
		u.err = u.store.change(u.ctx, u.name, u.complete)
	}
	if u.content.Close(); u.err != nil && u.id != nil {
		u.store.abandon(u.ctx, u.name, u.id)
	}
	return u.err
}

// abandon does its best: parts that stay cost storage, but no reader sees them.
func (b *bucketStore) abandon(ctx context.Context, name string, id *string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTime)
	defer cancel()
	_ = b.change(ctx, name, func(a attempt, key *string) error {
		_, err := a.client.AbortMultipartUpload(a.ctx, &s3.AbortMultipartUploadInput{Bucket: &b.bucket, Key: key, UploadId: id}, a.options)
		return err
	})
}
