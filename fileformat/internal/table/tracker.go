package table

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/rs/zerolog"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/refresh"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// loadTries is how often a load starts again because a commit deleted its files.
const loadTries = 50

// Location is where a table's files are.
type Location struct {
	Name pushdown.TableName
	// Path is empty for a table that only its options define.
	Path   string
	IsFile bool
	// Inside is the format of a table with a log that encloses the source, if any.
	Inside *tableformat.Format
	// Options are nil unless the table has any.
	Options *tableformat.Options
	// Definition spells out the [pushdown.Definition] that made the table, if any.
	Definition string
}

// key is in the cache of trackers. A definition is known before its options are parsed.
func (l Location) key() Location {
	if l.Definition != "" {
		return Location{Definition: l.Definition}
	}
	return l
}

// Fault names a table in an error, if there is one.
func Fault(name string, err error) error {
	if err == nil {
		return nil
	}
	return pushdown.Errorf(pushdown.CodeOf(err), "table %q: %w", name, err)
}

// Set is the tables of one source that are in use.
type Set struct {
	Store      *filestore.Store
	Loader     tableformat.Loader
	Background *refresh.Background
	// Refresh is how long a remote listing is trusted.
	Refresh time.Duration
	// SchemaFiles is the most footers that are merged into a schema by default.
	SchemaFiles int
	Findings    *inference.Findings
	Log         zerolog.Logger
	Trackers    *cache.Cache[Location, *Tracker]

	streamed sync.Map // the keys of the tables that a stream has read
}

// Describe returns a location as a table format takes it.
func (s *Set) Describe(at Location) tableformat.Table {
	return tableformat.Table{
		Store: s.Store, Path: at.Path, IsFile: at.IsFile, AdHoc: at.Definition != "", Options: cmp.Or(at.Options, &tableformat.Options{}),
	}
}

// List loads a snapshot past the cache, and needs none of its files to be readable.
// previous may be nil.
func (s *Set) List(ctx context.Context, at Location, previous tableformat.Snapshot) (tableformat.Snapshot, error) {
	if at.Inside != nil {
		return nil, at.Inside.Refuse("the source lies inside")
	}
	return s.Loader.Load(ctx, s.Describe(at), previous)
}

// Tracker returns the one that the queries of a table share.
func (s *Set) Tracker(at Location) *Tracker {
	return s.Trackers.GetOrPut(at.key(), func() *Tracker { return s.NewTracker(at) })
}

// NewTracker returns one that is shared only once it has loaded, so that paths which
// lead nowhere take no room in the cache.
func (s *Set) NewTracker(at Location) *Tracker {
	t := &Tracker{Set: s, At: at, Options: s.Describe(at).Options, store: s.Store}
	t.versions = &refresh.Value[*Table]{
		Background: s.Background, Period: s.Refresh, Load: t.load, Local: s.Store.Local(),
		Provisional: func(last *Table) bool { return len(last.Unfinished) > 0 },
	}
	return t
}

// Pin returns a tracker that stays at one snapshot, whose files are in store. Only its
// columns can still grow. like, which may be nil, is another version, to save work.
func (s *Set) Pin(at Location, snapshot tableformat.Snapshot, store *filestore.Store, like *Table) *Tracker {
	const forever = 100 * 365 * 24 * time.Hour
	t := &Tracker{Set: s, At: at, Options: s.Describe(at).Options, store: store, pinned: snapshot, latest: like}
	t.versions = &refresh.Value[*Table]{Background: s.Background, Period: forever, Load: func(ctx context.Context) (*Table, error) {
		return newTable(ctx, t, snapshot, s.Findings.Of(t.findingsKey()))
	}}
	return t
}

// Pinned reports whether [Set.Pin] made it.
func (t *Tracker) Pinned() bool { return t.pinned != nil }

// Tracker follows one table as its files change.
type Tracker struct {
	Set     *Set
	At      Location
	Options *tableformat.Options

	store    *filestore.Store
	pinned   tableformat.Snapshot
	versions *refresh.Value[*Table]
	// latest and reported are used by one load at a time.
	latest   *Table
	reported []tableformat.Skipped // what the log last spoke of
	// distrust makes the next load read every footer again.
	distrust atomic.Bool
	outline  atomic.Pointer[outline]
	// lastFootprint spares a query a look at every other table that a policy guards.
	lastFootprint atomic.Pointer[datedFootprint]

	appends appends

	listingMu sync.Mutex
	listing   weak.Pointer[Listing]

	// learning has queries take turns at looking beyond the sample, so that they share its reads.
	learning sync.Mutex
}

// Shared returns the tracker that queries use, which is another if this one has left the cache.
func (t *Tracker) Shared() *Tracker {
	if t.Pinned() {
		return t.Set.Tracker(t.At)
	}
	return t.Set.Trackers.GetOrPut(t.At.key(), func() *Tracker { return t })
}

// Cached returns the last version, however old, or nil.
func (t *Tracker) Cached() *Table { return t.versions.Cached() }

// Expire makes the next lookup list the table again.
func (t *Tracker) Expire() { t.versions.Expire() }

// Distrust makes the next lookup also read the footers and the sample again, and streams list every folder.
func (t *Tracker) Distrust() {
	t.distrust.Store(true)
	t.Expire()
	t.listingMu.Lock()
	defer t.listingMu.Unlock()
	if shared := t.listing.Value(); shared != nil {
		shared.Expire()
	}
}

// Current returns a version that no commit, and no change to a local file, had
// outdated when it was asked for, unless the source trusts its listing.
func (t *Tracker) Current(ctx context.Context) (*Table, error) { return t.currentIn(ctx, nil) }

func (t *Tracker) currentIn(ctx context.Context, only refresh.Scope[*Table]) (*Table, error) {
	version, err := t.versions.Within(ctx, only)
	if err != nil || (t.Pinned() || !version.Snapshot.Outdated(ctx)) && !version.lacksFindings() {
		return version, err
	}
	t.Expire()
	return t.versions.Get(ctx)
}

func (t *Tracker) load(ctx context.Context) (*Table, error) {
	t.appends.forget()
	before := t.latest
	if t.distrust.Swap(false) && before != nil {
		t.latest = nil
		for _, file := range before.Files {
			t.Set.Store.ForgetFooter(file.Object)
		}
	}
	var previous tableformat.Snapshot
	if t.latest != nil {
		previous = t.latest.Snapshot
	}
	for tries := 1; ; tries++ {
		snapshot, err := t.Set.List(ctx, t.At, previous)
		if err != nil {
			return nil, err
		}
		// A commit may delete the footers before they are read.
		if next, err := t.build(ctx, snapshot, before); err == nil || tries == loadTries || !snapshot.Outdated(ctx) {
			return next, err
		}
	}
}

func (t *Tracker) build(ctx context.Context, snapshot tableformat.Snapshot, before *Table) (*Table, error) {
	recorded := t.recorded(ctx, snapshot.Manifest())
	if last := t.latest; last != nil && last.settled && slices.Equal(last.recorded, recorded) && len(last.Unfinished) == 0 && last.Snapshot.Same(snapshot) {
		return last, nil
	}
	next, err := newTable(ctx, t, snapshot, recorded)
	if err != nil {
		return nil, err
	}
	if before != nil && before.Snapshot.Same(snapshot) {
		next.Analyzed.Store(before.Analyzed.Load())
	}
	if len(next.Skipped) > 0 && !slices.Equal(t.reported, next.Skipped) {
		t.log().Int("files", len(next.Skipped)).Str("first", pushdown.RedactPath(next.Skipped[0].Path)).Msg("skipped files")
	}
	t.latest, t.reported = next, next.Skipped
	t.Set.Trackers.Put(t.At.key(), t, next.memory())
	return next, nil
}

func (t *Tracker) log() *zerolog.Event {
	return t.Set.Log.Info().Str("table", path.Join(t.At.Name.Schema, t.At.Name.Table))
}
