package storage

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// A marker is written again at each heartbeat. Its writer gives up after
// failing at that for half a lease, well before others take it for dead.
const (
	lease     = time.Minute
	heartbeat = lease / 6
)

var errLeaseLost = pushdown.Errorf(pushdown.Aborted, "the write lost touch with S3 for %s and was given up; run it again", lease/2)

func (b *bucketStore) Claim(ctx context.Context, marker string, lost func(error)) (release func(), err error) {
	if err := b.put(ctx, marker, sectionOf(nil), nil); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	expiry := time.AfterFunc(lease/2, func() { cancel(); lost(errLeaseLost) })
	var beating sync.WaitGroup
	beating.Go(func() {
		defer pushdown.Recover(new(error)) // the expiry reports it
		for parallel.Sleep(ctx, heartbeat) == nil {
			if b.put(ctx, marker, sectionOf(nil), nil) == nil {
				expiry.Reset(lease / 2)
			}
		}
	})
	return func() { cancel(); beating.Wait(); expiry.Stop() }, nil
}

// Seize goes by the server's clock alone.
func (b *bucketStore) Seize(ctx context.Context, marker string) (release func(), ok bool, err error) {
	key, err := b.key(marker)
	if err != nil {
		return nil, false, err
	}
	page, err := b.page(ctx, &s3.ListObjectsV2Input{Prefix: &key, MaxKeys: new(int32(1))})
	if err != nil {
		return nil, false, err
	}
	now, told := middleware.GetServerTime(page.ResultMetadata)
	if !told {
		now = time.Now()
	}
	for _, object := range page.Contents {
		if aws.ToString(object.Key) == key && now.Sub(aws.ToTime(object.LastModified)) < lease {
			return nil, false, nil
		}
	}
	b.abandonAll(ctx, marker)
	return nothing, true, nil
}

// abandonAll discards the unfinished uploads whose names start with prefix.
func (b *bucketStore) abandonAll(ctx context.Context, prefix string) {
	_ = b.change(ctx, prefix, func(a attempt, key *string) error { // as in abandon
		pages := s3.NewListMultipartUploadsPaginator(a.client, &s3.ListMultipartUploadsInput{Bucket: &b.bucket, Prefix: key},
			func(o *s3.ListMultipartUploadsPaginatorOptions) { o.StopOnDuplicateToken = true })
		for pages.HasMorePages() {
			found, err := pages.NextPage(a.ctx, a.options)
			if err != nil {
				return err
			}
			for _, each := range found.Uploads {
				if rest, ok := strings.CutPrefix(aws.ToString(each.Key), *key); ok {
					b.abandon(ctx, prefix+rest, each.UploadId)
				}
			}
		}
		return nil
	})
}
