package delta

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const maxActionBytes = 64 << 20

func readCommit(ctx context.Context, store tableformat.Store, commit storage.Entry, apply func(action) error) error {
	return store.Read(ctx, commit, func(file io.ReaderAt) error { return readActions(ctx, file, commit.Size, apply) })
}

func readActions(ctx context.Context, file io.ReaderAt, size int64, apply func(action) error) error {
	lines := bufio.NewScanner(io.NewSectionReader(file, 0, size))
	lines.Buffer(make([]byte, min(size+1, 1<<20)), maxActionBytes)
	empty := true
	for line := 1; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var next action
		if err := json.Unmarshal(lines.Bytes(), &next); err != nil {
			return cmp.Or(lines.Err(), pushdown.Errorf(pushdown.DataLoss, "line %d of the commit is cut short or damaged: %w", line, err))
		}
		if err := cmp.Or(ctx.Err(), apply(next)); err != nil {
			return err
		}
		empty = false
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return pushdown.Errorf(pushdown.ResourceExhausted, "a line of the commit is over the limit of 64 MiB")
	case lines.Err() == nil && empty:
		return pushdown.Errorf(pushdown.DataLoss, "the commit is empty, so it was cut short")
	}
	return lines.Err()
}
