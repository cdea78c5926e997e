package table

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/refresh"
	"flightgate/fileformat/tableformat"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

type datedFootprint struct {
	pushdown.Footprint
	taken time.Time
}

// Footprint returns the keys of the files that the table reads, for policies. Unless fresh
// is set it trusts an earlier one where the table's folder covers any file added since.
// All that it can lack is a new link to files that were open until then.
func (t *Tracker) Footprint(ctx context.Context, fresh bool) pushdown.Footprint {
	if last := t.lastFootprint.Load(); last != nil && !fresh && t.At.Options == nil && time.Since(last.taken) < refresh.FullLoadPeriod {
		return last.Footprint
	}
	now := &datedFootprint{taken: time.Now()}
	if now.Footprint = t.currentFootprint(ctx); ctx.Err() == nil {
		t.lastFootprint.Store(now)
	}
	return now.Footprint
}

// currentFootprint goes by the listing alone if the table cannot be read, as one bad
// file must not lift a policy from the others.
func (t *Tracker) currentFootprint(ctx context.Context) pushdown.Footprint {
	if version, err := t.Current(ctx); err == nil {
		if version.footprint.Load() == nil {
			version.footprint.Store(new(t.footprint(&version.Manifest)))
		}
		return *version.footprint.Load()
	}
	if snapshot, err := t.Set.List(ctx, t.At, nil); err == nil {
		return t.footprint(snapshot.Manifest())
	}
	return t.footprint(&tableformat.Manifest{})
}

func (t *Tracker) footprint(listed *tableformat.Manifest) pushdown.Footprint {
	locator := t.Set.Store.Locator()
	var own, targets, identities []string
	linked := false
	for _, folder := range []string{t.At.Path, listed.Folder} {
		if folder != "" {
			own, targets = append(own, locator.Key(folder)), append(targets, locator.Target(folder).Key)
		}
	}
	for _, file := range listed.Files {
		key := locator.Key(file.Path)
		if listed.Log == nil { // a log may name any file
			own = append(own, key)
		}
		target := locator.Target(file.Path)
		if targets = append(targets, target.Key); target.Identity != "" && target.Key == key {
			identities, linked = append(identities, target.Identity), linked || target.Linked
		}
	}
	declared := pushdown.NewPrefixSet(own...)
	return pushdown.Footprint{
		Own:      pushdown.NewPrefixSet(append(own, identities...)...),
		Borrowed: pushdown.NewPrefixSet(slices.DeleteFunc(targets, declared.Holds)...),
		Linked:   linked,
		Absorbed: absorbedBy(t.At, listed),
	}
}

// randomPrefixLength is that of the folders over which Delta writers spread their files.
const randomPrefixLength = 2

// absorbedBy names the tables of a schema's folder whose files a log above them lists.
func absorbedBy(at Location, listed *tableformat.Manifest) (names []pushdown.TableName) {
	if listed.Log == nil || at.Options != nil || strings.Contains(at.Path, "/") {
		return nil
	}
	found := map[pushdown.TableName]bool{}
	for _, file := range listed.Files {
		parts := strings.SplitN(file.Path, "/", hive.TableDepth+1)
		if len(parts) > hive.TableDepth && partitioning.IsPlain(parts[0]) && partitioning.IsPlain(parts[1]) && len(parts[1]) > randomPrefixLength {
			found[pushdown.TableName{Schema: listing.Stem(parts[0]), Table: listing.Stem(parts[1])}] = true
		}
	}
	return slices.Collect(maps.Keys(found))
}
