package storage

import (
	"os"
	"path"
	"slices"
	"syscall"
)

// Arrivals follows a read set for as long as nothing happens to it but that files are
// moved into its watched folders, and that folders are made there. It costs as much as
// the arrivals do, however many files there are. It serves one goroutine at a time.
type Arrivals struct {
	reads   *ReadSet
	folders map[int]watchedFolder // by the watch's id
	events  uint64                // how many are accounted for
}

type watchedFolder struct {
	name, absolute string
	watch          *watch
}

// event is a change in a watched folder. Only an arrival has a name.
type event struct {
	watch    int
	name     string
	isFolder bool
}

// Arrivals returns nil if no folder is watched, or one has two names.
func (r *ReadSet) Arrivals() *Arrivals {
	a := &Arrivals{reads: r, folders: map[int]watchedFolder{}, events: r.began}
	for name, seen := range r.seen {
		if seen.watch != nil && !a.add(watchedFolder{name, seen.path, seen.watch}) {
			return nil
		}
	}
	if len(a.folders) == 0 {
		return nil
	}
	return a
}

func (a *Arrivals) add(folder watchedFolder) (isNew bool) {
	_, known := a.folders[folder.watch.id]
	a.folders[folder.watch.id] = folder
	return !known
}

// Take returns the paths that have come since the last call, of which it may repeat some.
// If anything else may have changed it reports false, and is of no further use.
func (a *Arrivals) Take() (files, folders []string, only bool) {
	events, only := eventsSince(a.events)
	a.events += uint64(len(events))
	var enter func(in watchedFolder, name string, isFolder bool) bool
	enter = func(in watchedFolder, name string, isFolder bool) bool {
		below := watchedFolder{name: path.Join(in.name, name), absolute: in.absolute + "/" + name}
		if !isFolder {
			files = append(files, below.name)
			return true
		}
		folders = append(folders, below.name)
		entries, ok := below.read()
		return ok && a.add(below) && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !enter(below, entry.Name(), entry.IsDir()) })
	}
	for i := 0; only && i < len(events); i++ {
		if in, isOwn := a.folders[events[i].watch]; isOwn {
			only = events[i].name != "" && enter(in, events[i].name, events[i].isFolder)
		}
	}
	r := a.reads
	return files, folders, only && r.reservations == reservations.Load() &&
		!slices.ContainsFunc(r.roots, (*pathRead).replaced) && !slices.ContainsFunc(r.polled, (*pathRead).differs)
}

// read starts to watch the folder first, so that nothing comes unnoticed.
func (f *watchedFolder) read() (entries []os.DirEntry, ok bool) {
	folder, err := os.OpenFile(f.absolute, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = folder.Close() }() // nothing was written
	if f.watch, _ = watchFolder(folder); f.watch == nil {
		return nil, false
	}
	entries, err = folder.ReadDir(-1)
	return entries, err == nil
}
