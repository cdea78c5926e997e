package edit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/internal/write"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// compaction stores the rows of some files anew.
type compaction struct {
	ctx      context.Context
	revision write.Revision
	// chosen and files are nil if there is nothing to do.
	chosen  *table.Table
	files   *fanout.Writer
	missing int64 // rows
}

// Compact chooses the files to merge. Unless it fails, it takes over the revision.
func Compact(ctx context.Context, revision write.Revision, options pushdown.CompactionOptions) (_ pushdown.Compaction, err error) {
	c, t := &compaction{ctx: ctx, revision: revision}, revision.Table()
	defer func() { err = c.named(err) }()
	output, err := revision.Files(t.Schema())
	if err != nil {
		return nil, err
	}
	files, err := choose(ctx, scan.Table{Table: t}, options, cmp.Or(output.TargetFileBytes, fanout.DefaultFileBytes))
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return c, nil
	}
	if err := revision.Rewrite(files...); err != nil {
		return nil, err
	}
	if c.missing, err = countRows(ctx, t, files); err != nil {
		return nil, err
	}
	if c.chosen, err = t.Only(files); err != nil {
		return nil, err
	}
	if c.files, err = fanout.New(output); err != nil {
		return nil, err
	}
	return c, nil
}

// choose takes a partition's files of under half the target size, if there are several. A
// write ends no file that early but its last, so a second compaction finds nothing.
func choose(ctx context.Context, t scan.Table, options pushdown.CompactionOptions, target int64) (chosen []storage.Entry, _ error) {
	files, whole, err := t.WholeFiles(ctx, options.Where, options.Evaluate)
	if err != nil {
		return nil, err
	}
	if !whole || predicate.Reads(func(column pushdown.Path) bool { return !t.IsKey(column[0]) }, options.Where...) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument,
			"OPTIMIZE chooses whole partitions, so its WHERE must test only partition columns (%s)", cmp.Or(strings.Join(t.Keys, ", "), "the table has none"))
	}
	for len(files) > 0 {
		var small []storage.Entry
		for partition := files[0].Partition; len(files) > 0 && files[0].Partition == partition; files = files[1:] {
			if options.Sorts || files[0].Size < target/2 {
				small = append(small, *files[0].Entry)
			}
		}
		if options.Sorts || len(small) > 1 {
			chosen = append(chosen, small...)
		}
	}
	slices.SortFunc(chosen, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	return chosen, nil
}

func (c *compaction) named(err error) error {
	return table.Fault(c.revision.Table().Name().Table, table.AsConflict(err))
}

func (c *compaction) Rows() pushdown.Table {
	if c.chosen == nil {
		return nil
	}
	return scan.Table{Table: c.chosen}
}

var errMiscounted = pushdown.Errorf(pushdown.Internal, "the compaction was given other rows than its files have, so the table was left as it is")

func (c *compaction) Write(batch arrow.RecordBatch) error {
	if c.missing -= batch.NumRows(); c.missing < 0 || c.files == nil {
		return c.named(errMiscounted)
	}
	return c.named(errors.Join(c.ctx.Err(), c.files.Write(batch)))
}

func (c *compaction) Commit() error {
	if c.missing != 0 {
		return c.named(errMiscounted)
	}
	if c.files != nil {
		if err := c.files.Finish(); err != nil {
			return c.named(err)
		}
	}
	return c.named(c.revision.Commit())
}

func (c *compaction) Close() error {
	err := c.revision.Close()
	if c.files != nil {
		c.files.Abort()
	}
	return c.named(err)
}
