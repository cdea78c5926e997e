package hive

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// maxCopyBytes is the most that S3 copies in one request.
const maxCopyBytes = 5 << 30

// AddColumn records a column after those that the table has. It changes no file.
func (d *Draft) AddColumn(ctx context.Context, has []arrow.Field, keys []string, column arrow.Field) error {
	now, err := d.current(ctx)
	if err != nil {
		return err
	}
	if now.manifest.Created { // whose record knows nothing of the table's options
		has = now.record.fields
	}
	record, err := newRecord(append(slices.Clone(has), column), keys)
	if err != nil {
		return err
	}
	if d.record != nil {
		record.Created, record.Options, record.Added = d.record.Created, d.record.Options, d.record.Added
	}
	if !record.Created {
		record.Added = append(slices.Clone(record.Added), column.Name)
	}
	d.apply(journal.Alter, func() { d.record = record })
	return nil
}

// MoveTo renames the table, by dropping it and creating one that is absent with all that its
// folder holds. Its commit links or copies the files, so nothing differs between disk and S3.
func (d *Draft) MoveTo(ctx context.Context, to *Draft, allow Allow) error {
	now, err := d.current(ctx)
	if err != nil {
		return err
	}
	leaving, err := d.withSkipped(ctx, now)
	var foreign []storage.Entry
	if err == nil && now.manifest.Created {
		foreign, err = d.foreign(ctx, now.manifest.Files)
	}
	if err != nil {
		return err
	}
	isForeign, moved := map[string]bool{}, map[string]member{}
	for _, file := range foreign {
		isForeign[file.Path] = true
	}
	for _, file := range leaving {
		next, isAdded := d.added[file.Path]
		switch _, isData := now.manifest.Find(file.Path); {
		case isAdded:
		case file.Err != nil:
			return file.Err
		case file.Version == "": // it stands for an empty folder
			continue
		case file.Size > maxCopyBytes && !d.within.tables.Journals.Local():
			return pushdown.Errorf(pushdown.ResourceExhausted, "its file %q is over the 5 GiB that S3 copies; use CREATE TABLE … AS SELECT", file.Path)
		default:
			next = member{journal.Arrival{From: file.Path, Size: file.Size, Version: file.Version, Foreign: isForeign[file.Path]}, &file, !isData}
		}
		next.Path = path.Join(to.table.Path, strings.TrimPrefix(file.Path, d.table.Path+"/"))
		moved[next.Path] = next
	}
	if err := cmp.Or(allow(ctx, now.manifest, leaving), to.checkRoom(ctx, moved)); err != nil {
		return err
	}
	to.apply(journal.Replace, func() { to.absent, to.record, to.added, to.lineage = false, d.record, moved, cmp.Or(d.lineage, d.view) })
	d.drop(leaving)
	return nil
}

// withSkipped returns the table's files, and all others that its folder holds for it.
func (d *Draft) withSkipped(ctx context.Context, now *snapshot) ([]storage.Entry, error) {
	files := slices.Clone(now.manifest.Files)
	for name, file := range d.added {
		if file.isSkipped {
			files = append(files, storage.Entry{Object: storage.Object{Path: name}})
		}
	}
	if d.base == nil || d.did[journal.Drop] { // what lies there is an earlier table's
		return files, nil
	}
	held, err := d.allFiles(ctx)
	for _, file := range held {
		if _, isData := d.base.manifest.Find(file.Path); !isData && !d.view.Hides(file.Object) {
			files = append(files, file)
		}
	}
	return files, err
}

// checkRoom refuses to bring another table's file to a name that is in use until the commit.
func (d *Draft) checkRoom(ctx context.Context, arriving map[string]member) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(arriving)), func(file member) bool { return file.Version != "" }) {
		return nil
	}
	held, err := d.allFiles(ctx)
	for _, file := range held {
		if _, isTaken := arriving[file.Path]; isTaken && !d.view.Hides(file.Object) {
			return pushdown.Errorf(pushdown.FailedPrecondition, "the file %q is in the way of one of the same name; "+
				"move it, or if this transaction removes it, commit that first", file.Path)
		}
	}
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return nil
	}
	return err
}
