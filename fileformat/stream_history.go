package fileformat

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"flightgate/fileformat/delta"
	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// recentEntries is how far back a new stream looks in a journal. It covers the
// commits made while the table was being listed.
const recentEntries = 32

// commitMark is the last commit of a table's log that a stream has followed.
type commitMark struct {
	Number int64 `json:"number"`
	// Writer tells a journal's entry from that of a later table of the same name.
	Writer string `json:"writer,omitempty"`
}

// history follows the commits that brought a listing's new files. One that
// replaces files which the stream has seen may bring their rows again.
type history struct {
	*stream
	marks  map[string]commitMark // by the quoted folder of the table
	passed []seenFile
	// settled are the paths that count as seen from here on, and dropped those that
	// are not to be read as listed.
	settled, dropped map[string]bool
	// appended are the paths that the table's own INSERTs added.
	appended map[string]bool
	// recalled are files that left the table before they were discovered, but
	// whose rows are to be had nowhere else.
	recalled []storage.Entry
}

// sift returns the files to read, of those that are not seen yet.
func (h *history) sift(ctx context.Context, listed listing, fresh []storage.Entry) ([]storage.Entry, error) {
	marks := map[string]commitMark{}
	maps.Copy(marks, h.marks)
	h.marks, h.settled, h.dropped, h.appended = marks, map[string]bool{}, map[string]bool{}, map[string]bool{}
	if listed.delta != nil {
		if err := h.followDelta(ctx, listed, fresh); err != nil {
			return nil, err
		}
	}
	for folder, view := range listed.views {
		if view.Empty() {
			continue
		}
		if err := h.followJournal(ctx, folder); err != nil {
			return nil, err
		}
	}
	fresh = slices.DeleteFunc(fresh, func(file storage.Entry) bool { return h.dropped[file.Path] || h.settled[file.Path] })
	return append(fresh, h.recalled...), nil
}

func (h *history) knows(name string) bool {
	_, seen := h.seen[keyOf(name)]
	return seen || h.settled[name]
}

func (h *history) pass(names ...string) {
	for _, name := range names {
		if !h.knows(name) {
			h.settled[name], h.passed = true, append(h.passed, seenFile{keyOf(name), identity{Size: -1}})
		}
	}
}

// replace judges a commit that may have changed rows.
func (h *history) replace(added, removed []string) error {
	old := slices.IndexFunc(removed, h.knows)
	unseen := slices.IndexFunc(added, func(name string) bool { return !h.knows(name) })
	if old < 0 || unseen < 0 {
		return nil
	}
	rows, pending := maybeNew, h.pending()
	if slices.ContainsFunc(removed, func(name string) bool { return !h.knows(name) || pending[keyOf(name)] }) {
		rows = surelyNew
	}
	return h.doubt(dataLoss("a commit replaced file %q, which the stream had found, with file %q", removed[old], added[unseen]), rows, added)
}

// doubt judges files that may hold rows which were read already.
func (h *history) doubt(cause error, rows novelty, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), h.knows)
	if !h.options.Repeat {
		h.pass(names...)
	}
	return h.rewritten(cause, rows, names...)
}

func (h *history) followDelta(ctx context.Context, listed listing, fresh []storage.Entry) error {
	key, version := strconv.Quote(listed.deltaFolder), listed.delta.Version
	mark, marked := h.marks[key]
	if h.marks[key] = (commitMark{Number: version}); len(h.seen) == 0 {
		return nil
	}
	if !marked || mark.Number > version { // the table was converted, or made anew
		mark.Number = -1
	}
	log, err := h.source.deltaLog(ctx, listed.deltaFolder)
	if err != nil {
		return err
	}
	changes, found, err := delta.ReadChanges(ctx, log, mark.Number, version)
	if err == nil && !found {
		var names []string
		for _, file := range fresh {
			names = append(names, file.Path)
		}
		return h.doubt(dataLoss("the Delta log no longer has every commit after version %d, so file %q may hold rows that were read already",
			mark.Number, names[0]), surelyNew, names)
	}
	for i := 0; err == nil && i < len(changes); i++ {
		if change := changes[i]; change.SameRows && slices.ContainsFunc(change.Removed, h.knows) {
			err = h.recall(ctx, listed.delta, change)
		} else {
			err = h.replace(change.Added, change.Removed)
		}
	}
	return err
}

// recall reads the unseen files of a compaction in place of its result.
func (h *history) recall(ctx context.Context, snapshot *delta.Snapshot, compaction delta.Change) error {
	var recalled []storage.Entry
	var deleted string
	for _, name := range compaction.Removed {
		if h.knows(name) {
			continue
		}
		stored, err := h.source.store.Stat(ctx, name)
		if err != nil && pushdown.CodeOf(err) != pushdown.NotFound {
			return err
		}
		if err == nil && slices.ContainsFunc(snapshot.Removed, func(file delta.File) bool { return file.Path == name }) {
			recalled = append(recalled, loggedEntry(delta.File{Path: name, Size: stored.Size, Modified: stored.Modified}))
		} else {
			deleted = name
		}
	}
	if deleted != "" {
		cause := dataLoss("file %q was compacted with others and deleted before the stream read it", deleted)
		if err := h.doubt(cause, surelyNew, compaction.Added); err != nil || h.options.Repeat {
			return err
		}
	}
	for _, file := range recalled {
		h.settled[file.Path], h.recalled = true, append(h.recalled, file)
	}
	h.pass(compaction.Added...)
	return nil
}

// journalEntry is what a stream needs of a journal's entry.
type journalEntry struct {
	Step      string            `json:"step"`
	Writer    string            `json:"writer"`
	Operation journal.Operation `json:"operation"`
	Added     []journal.File    `json:"added"`
	Removed   []journal.File    `json:"removed"`
}

func (h *history) followJournal(ctx context.Context, folder string) error {
	key := strconv.Quote(folder)
	mark, err := h.journalStart(ctx, folder, h.marks[key])
	isSameTable := mark == h.marks[key] || h.marks[key].Number == 0
	paths := func(files []journal.File) (names []string) {
		for _, file := range files {
			names = append(names, path.Join(folder, string(file.Path)))
		}
		return names
	}
	for err == nil {
		var entry journalEntry
		if entry, err = h.readEntry(ctx, folder, mark.Number+1); err != nil || entry.Step == "" {
			break
		}
		if mark = (commitMark{mark.Number + 1, entry.Writer}); entry.Step == "commit" {
			removed := paths(entry.Removed)
			for _, name := range removed {
				h.dropped[name] = true // the listing may be older than this commit
			}
			added := paths(entry.Added)
			for _, name := range added {
				h.appended[name] = isSameTable && entry.Operation == journal.Append
			}
			err = h.replace(added, removed)
		}
	}
	h.marks[key] = mark
	return err
}

// journalStart returns the entry to go on from.
func (h *history) journalStart(ctx context.Context, folder string, mark commitMark) (commitMark, error) {
	if mark.Number > 0 {
		if entry, err := h.readEntry(ctx, folder, mark.Number); err != nil || entry.Writer == mark.Writer {
			return mark, err
		}
	}
	if len(h.seen) > 0 {
		return commitMark{}, nil
	}
	entries, err := h.source.store.List(ctx, path.Join(folder, journal.Folder))
	entries = slices.DeleteFunc(entries, func(entry storage.Entry) bool { return !strings.HasSuffix(entry.Name, ".json") })
	return commitMark{Number: int64(max(0, len(entries)-recentEntries))}, err
}

// readEntry returns the zero value past the last entry.
func (h *history) readEntry(ctx context.Context, folder string, number int64) (entry journalEntry, err error) {
	file, found, err := h.source.mutable.Probe(ctx, path.Join(folder, journal.Folder, fmt.Sprint(number, ".json")))
	if err != nil || !found {
		return entry, err
	}
	err = h.source.lend(ctx, file, func(content io.ReaderAt) error {
		return json.NewDecoder(io.NewSectionReader(content, 0, file.Size)).Decode(&entry)
	})
	return entry, err
}
