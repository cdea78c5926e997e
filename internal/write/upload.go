package write

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/internal/room"
)

// countedUpload counts a client's latest batch, which no query's allocator made, as its statement's.
type countedUpload struct {
	array.RecordReader
	share *room.Share
	bytes int64
}

func counted(ctx context.Context, upload array.RecordReader) array.RecordReader {
	if upload == nil {
		return nil
	}
	return &countedUpload{RecordReader: upload, share: room.Of(ctx)}
}

func (u *countedUpload) Next() (more bool) {
	u.share.Add(-u.bytes)
	if u.bytes, more = 0, u.RecordReader.Next(); more {
		u.bytes = util.TotalRecordSize(u.RecordBatch())
		u.share.Add(u.bytes)
	}
	return more
}
