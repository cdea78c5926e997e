package storage

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxPolled is the most paths that are polled with stat rather than watched. Polling
// also catches what the kernel does not report, such as a write through a new link.
const maxPolled = 64

// ReadSet records what a local store answered under one context, so that whatever was
// built from the answers can be validated before each use. It compares times, except
// in folders that inotify watches. After Finish it is safe for concurrent use.
type ReadSet struct {
	options      ReadSetOptions
	reservations uint64

	mu   sync.Mutex
	seen map[string]*pathRead // by path in the store

	watched, polled []*pathRead
	// roots are the watched folders whose move no other watch would report.
	roots   []*pathRead
	stats   int
	size    int
	began   uint64        // the count of events before the first read
	quietAt atomic.Uint64 // the count of events when none was in a watched folder
}

// pathRead is one path, and its entries if it was listed. Successive read sets share it.
type pathRead struct {
	pathStat
	listed  bool
	entries []Entry
	// files are those that can change only by way of this folder, and links the others.
	files []*Entry
	links []pathStat
	// settled says that the times of the folder and its files would show any later change.
	settled bool
	watch   *watch
	events  uint64 // the watch's count before the folder was read
}

// pathStat is what was at an absolute path, following links.
type pathStat struct {
	path    string
	stat    fileStat
	certain bool
}

// fileStat is zero for a path that leads nowhere.
type fileStat struct {
	device, inode           uint64
	size, modified, changed int64
}

func statAt(path string) fileStat {
	info, err := os.Stat(path)
	if err != nil {
		return fileStat{}
	}
	device, inode := fileID(info)
	return fileStat{device, inode, info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

func statPath(path string) pathStat {
	now := time.Now()
	found := statAt(path)
	return pathStat{path, found, settled(found.changed, now)}
}

func (m pathStat) outdated() bool { return !m.certain || statAt(m.path) != m.stat }

type readSetKey struct{}

// ReadSetOptions tunes a [ReadSet]. The zero value polls everything.
type ReadSetOptions struct {
	// Earlier spares reading the folders that are unchanged since, so the times of
	// their sub-folders may be old.
	Earlier *ReadSet
	// Matters, if set, picks the only files whose content counts. The others count by
	// their names, and their entries may be old too.
	Matters func(name string) bool
	// Watch asks for inotify wherever it is reliable.
	Watch bool
}

// WithReadSet returns a context under which a new read set records every List, Stat and Above.
func WithReadSet(ctx context.Context, options ReadSetOptions) (context.Context, *ReadSet) {
	r := &ReadSet{options: options, seen: map[string]*pathRead{}, reservations: reservations.Load()}
	if options.Earlier != nil && options.Earlier.reservations != r.reservations {
		r.options.Earlier = nil
	}
	if options.Watch {
		r.began = countEvents()
		r.quietAt.Store(r.began)
	}
	return context.WithValue(ctx, readSetKey{}, r), r
}

func readSetOf(ctx context.Context) *ReadSet {
	r, _ := ctx.Value(readSetKey{}).(*ReadSet)
	return r
}

// record keeps a path's first read, since a later one would hide a change between the two.
func (r *ReadSet) record(name string, next *pathRead) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch first := r.seen[name]; {
	case first == nil:
		r.seen[name] = next
	case next.listed && !first.listed:
		both := *next
		if first.stat != next.stat {
			both.watch, both.settled = nil, false
		}
		r.seen[name] = &both
	}
}

// addStat is called before a path is looked up.
func (r *ReadSet) addStat(name, absolute string) {
	if r != nil {
		r.record(name, &pathRead{pathStat: statPath(absolute), settled: true})
	}
}

// invalidate is for a failure that may pass without any change.
func (r *ReadSet) invalidate(name string) {
	if r != nil {
		r.record(name, &pathRead{listed: true})
	}
}

// cachedList returns a folder's entries if they are known to be as they were.
func (r *ReadSet) cachedList(name string) ([]Entry, bool) {
	if r == nil || r.options.Earlier == nil {
		return nil, false
	}
	known := r.options.Earlier.seen[name]
	if known == nil || !known.listed || known.watch == nil && r.options.Matters == nil { // reading it costs no more, and may get it a watch
		return nil, false
	}
	if known.watch != nil && (known.hasEvents() || known.replaced()) || known.differs() {
		return nil, false
	}
	r.record(name, known)
	return slices.Clone(known.entries), true
}

// readFolder lists a folder that was opened after addStat.
func (r *ReadSet) readFolder(name, absolute string, folder *os.File, describe func(fs.FileInfo) Entry) ([]Entry, error) {
	if r == nil {
		infos, err := folder.Readdir(-1)
		return entriesOf(infos, describe), err
	}
	started := time.Now()
	seen := &pathRead{pathStat: statPath(absolute), listed: true, settled: true}
	if r.options.Watch {
		seen.watch, seen.events = watchFolder(folder)
	}
	infos, err := folder.Readdir(-1)
	if err != nil {
		return nil, err
	}
	linked := map[string]bool{}
	for _, info := range infos {
		if info.Mode()&fs.ModeSymlink != 0 || info.Mode().IsRegular() && linkCount(info) > 1 && r.counts(info.Name()) {
			linked[info.Name()] = true
			seen.links = append(seen.links, statLink(filepath.Join(seen.path, info.Name()), info, started))
		}
	}
	seen.entries = entriesOf(infos, describe)
	for i := range seen.entries {
		if entry := &seen.entries[i]; !entry.Folder && entry.Err == nil && !linked[entry.Name] && r.counts(entry.Name) {
			seen.files, seen.settled = append(seen.files, entry), seen.settled && settled(entry.Changed, started)
		}
	}
	r.record(name, seen)
	return slices.Clone(seen.entries), nil
}

// statLink is of a file as it was listed, or of a link's target before it is described.
func statLink(path string, listed fs.FileInfo, started time.Time) pathStat {
	found := statPath(path)
	if listed.Mode().IsRegular() {
		found.certain = found.stat.changed == changeTime(listed) && settled(found.stat.changed, started)
	}
	return found
}

func (r *ReadSet) counts(name string) bool {
	return r.options.Matters == nil || r.options.Matters(name)
}

// Finish ends the record.
func (r *ReadSet) Finish() {
	r.options.Earlier = nil
	for name, seen := range r.seen {
		r.size += 1 + len(seen.files)
		if r.stats += len(seen.links); seen.watch == nil {
			r.polled, r.stats = append(r.polled, seen), r.stats+1+len(seen.files)
			continue
		}
		if r.watched = append(r.watched, seen); len(seen.links) > 0 {
			r.polled = append(r.polled, seen)
		}
		if parent := r.seen[filepath.Dir(name)]; name == Root || parent == nil || parent.watch == nil {
			r.roots = append(r.roots, seen)
		}
	}
}

// WorthWatching reports whether a read set of the same paths should be made with Watch.
func (r *ReadSet) WorthWatching() bool {
	return r != nil && r.options.Matters == nil && r.size > maxPolled
}

// Stats is how many stat calls Unchanged makes.
func (r *ReadSet) Stats() int { return r.stats }

// Paths returns all that were listed or looked up, in no order.
func (r *ReadSet) Paths() []string { return slices.Collect(maps.Keys(r.seen)) }

// Unchanged reports true only if the store would give the same answers now.
func (r *ReadSet) Unchanged() bool {
	return r.quiet() && !slices.ContainsFunc(r.polled, (*pathRead).differs)
}

// UnchangedIn is Unchanged for some of the Paths, and for whatever costs no stat call.
func (r *ReadSet) UnchangedIn(paths []string) bool {
	return r.quiet() && !slices.ContainsFunc(paths, func(name string) bool { return r.seen[name] != nil && r.seen[name].differs() })
}

// SameNames is Unchanged, but for writes to files that no watch covers. It makes no stat call for those.
func (r *ReadSet) SameNames() bool {
	return r.quiet() && !slices.ContainsFunc(r.polled, func(s *pathRead) bool { return s.watch == nil && (!s.settled || s.outdated()) })
}

func (r *ReadSet) quiet() bool {
	if r.reservations != reservations.Load() {
		return false
	}
	if len(r.watched) == 0 {
		return true
	}
	if events := countEvents(); events != r.quietAt.Load() {
		if slices.ContainsFunc(r.watched, (*pathRead).hasEvents) {
			return false
		}
		r.quietAt.Store(events)
	}
	return !slices.ContainsFunc(r.roots, (*pathRead).replaced)
}

func (s *pathRead) hasEvents() bool { return s.watch.events.Load() != s.events }

// replaced reports whether the path now leads to another folder.
func (s *pathRead) replaced() bool {
	now := statAt(s.path)
	return now.device != s.stat.device || now.inode != s.stat.inode
}

// differs looks at whatever no watch covers.
func (s *pathRead) differs() bool {
	if slices.ContainsFunc(s.links, pathStat.outdated) {
		return true
	}
	return s.watch == nil && (!s.settled || s.outdated() || slices.ContainsFunc(s.files, func(file *Entry) bool {
		now := statAt(s.path + "/" + file.Name)
		return now.changed != file.Changed || now.size != file.Size || now.modified != file.Modified.UnixNano()
	}))
}
