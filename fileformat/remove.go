package fileformat

import (
	"cmp"
	"context"
	"slices"

	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

var _ pushdown.Expirer = (*Source)(nil)

// Expire implements [pushdown.Expirer]. A table that paths define may have the same files.
func (s *Source) Expire(name pushdown.TableName) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	if !s.names.local {
		s.names.expire()
	}
	for _, each := range s.tables.values() {
		if each.options.defines() || lower(each.at.name) == lower(name) {
			each.snapshots.expire()
		}
	}
}

// removal is the files that an overwrite, a replace or a drop deletes: those of
// one listing, provided that they are still the same at the commit.
type removal struct {
	source *Source
	at     location
	seen   listing
	// covers says, by its path, whether a file is to go. If it is nil, all are.
	covers func(path string) bool
	// spared are the folders of partitions that it does not cover. They are not listed again.
	spared map[string]bool
}

func (r removal) among(files []storage.Entry) []storage.Entry {
	return slices.DeleteFunc(slices.Clone(files), func(file storage.Entry) bool { return r.covers != nil && !r.covers(file.Path) })
}

// addTo makes the removal part of a change.
func (r removal) addTo(ctx context.Context, change *journal.Change) error {
	removed := r.among(r.seen.files)
	change.Base, change.Removed, change.Replaces = r.seen.views[r.at.path], removed, r.covers
	change.Recheck = func(ctx context.Context) ([]storage.Entry, error) {
		known, err := newTracker(r.source, r.at, r.at.options).takeViews(ctx, r.seen.views)
		if err != nil {
			return nil, err
		}
		now, err := r.source.listFolder(ctx, r.at.path, known, r.spared)
		if err != nil {
			return nil, err
		}
		return removed, checkSame(removed, r.among(now.files))
	}
	return r.source.checkNeighbours(ctx, r.at, r.seen, removed)
}

// checkSame compares two lists that are in order of path.
func checkSame(before, now []storage.Entry) error {
	for i := range max(len(before), len(now)) {
		switch {
		case i == len(before) || i < len(now) && now[i].Path < before[i].Path:
			return changedMeanwhile(now[i], "added")
		case i == len(now) || now[i].Path != before[i].Path:
			return changedMeanwhile(before[i], "removed")
		case versionOf(now[i].Object) != versionOf(before[i].Object):
			return changedMeanwhile(now[i], "changed")
		}
	}
	return nil
}

func changedMeanwhile(file storage.Entry, how string) error {
	return pushdown.Errorf(pushdown.Aborted, "file %q was %s meanwhile, so the table was left as it is; run the statement again", file.Path, how)
}

// listToChange lists a table afresh, and needs none of its files to be readable.
func (s *Source) listToChange(ctx context.Context, at location) (listing, error) {
	listed, err := newTracker(s, at, at.options).list(ctx)
	if err != nil {
		return listing{}, err
	}
	return listed, checkListing(listed)
}

// checkOwn refuses a table unless the gateway made it and wrote all of its files.
func (r removal) checkOwn(ctx context.Context, advice string) error {
	if !r.seen.isCreated() {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not create it; %s", advice)
	}
	foreign, err := r.seen.views[r.at.path].Foreign(ctx, r.seen.files)
	if len(foreign) > 0 {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not write its file %q, or it was changed or restored since; %s", foreign[0].Path, advice)
	}
	return err
}
