package fileformat

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// ledgerVersion 1 lacks traces and copies.
	ledgerVersion = 2
	// entryFiles is the most files in one entry of the log.
	entryFiles = 4096
	// The log is compacted once it spells out this many committed files, and this
	// share of all that were seen. Each file thus pays for a fixed amount of it.
	compactFiles, compactShare = 64, 4
)

// pathKey stands for a path in the set of files seen.
type pathKey [16]byte

func keyOf(path string) pathKey {
	sum := sha256.Sum256([]byte(path))
	return pathKey(sum[:len(pathKey{})])
}

func digest(text string) uint64 {
	key := keyOf(text)
	return binary.LittleEndian.Uint64(key[:])
}

// identity is what a stream remembers of a file for ever.
type identity struct {
	Size    int64  // negative for a file that was passed over without a look at it
	Version uint64 // a digest
	Content uint64 // a checksum, or zero where the version follows the content
}

type seenFile struct {
	Key pathKey
	identity
}

// trace is what tells a file's rows in another file.
type trace struct {
	Key pathKey
	// Changed is the file's change time when its content was last checked, if it has one.
	Changed int64
	// Sampled says that the rest is set. Rows is negative if not all were read.
	Sampled bool
	Rows    int64
	// Sum is the same for the same rows, in any order, and adds up over files.
	Sum uint64
	// Sample holds hashes of rows, and then zeros.
	Sample [sampleRows]uint64
	// Recurring has a bit for each of them that had a true duplicate, and so proves nothing.
	Recurring uint8
}

func (t trace) hashes() []uint64 {
	if end := slices.Index(t.Sample[:], 0); end >= 0 {
		return t.Sample[:end]
	}
	return t.Sample[:]
}

func (t trace) leastRows() int64 {
	if t.Rows < 0 {
		return headRows
	}
	return t.Rows
}

func (t trace) rowsPerHash() float64 {
	return float64(t.leastRows()) / float64(max(1, len(t.hashes())))
}

type sampledRow struct {
	Of   pathKey
	Hash uint64
}

// duplicate says that a sampled row of one file came again in another.
type duplicate struct {
	sampledRow
	In pathKey
	// Beside says that the original was still there.
	Beside bool
	// Until is in Unix seconds. Zero ends an earlier record of the row.
	Until int64
}

func (d duplicate) hasExpired() bool { return time.Now().Unix() >= d.Until }

// change is what a stream adds to its ledger at once.
type change struct {
	// files get the next offsets. Those in seen get none.
	files  []discovered
	seen   []seenFile
	traces []trace
	copies []duplicate
}

// discovered is a file with a place in the stream.
type discovered struct {
	part
	Content uint64 `json:"content,omitempty"`
	Rows    int64  `json:"rows,omitempty"`
}

func discoveredOf(file storage.Object) discovered {
	found := discovered{part: partOf(file)}
	found.Modified = new(file.Modified.UnixMilli())
	return found
}

func (d discovered) identity() identity { return identity{d.Size, digest(d.Version), d.Content} }

// ledgerEntry is one entry of a stream's log.
type ledgerEntry struct {
	Version int `json:"version"`
	// First is the offset of the first of Files.
	First int64        `json:"first"`
	Files []discovered `json:"files,omitempty"`
	// These hold one [seenFile], [trace] or [duplicate] after another, in little-endian order.
	Seen   []byte `json:"seen,omitempty"`
	Traces []byte `json:"traces,omitempty"`
	Copies []byte `json:"copies,omitempty"`
	// Location is a digest of where the table is, which may hold a secret.
	Location uint64 `json:"location,omitempty"`
	// Commits says how far each of the table's own logs has been followed.
	Commits map[string]commitMark `json:"commits,omitempty"`
}

// ledger is the files that a stream has discovered, as its log has them.
type ledger struct {
	log  pushdown.Log
	seen map[pathKey]identity
	// identities are the values of seen, by which a renamed file is known.
	identities map[identity]pathKey
	// traces are in the order of their logging, and traced has each file's last.
	traces []trace
	traced map[pathKey]int
	// owners has the last file that each row was sampled from, unless the row recurs.
	owners map[uint64]pathKey
	copies map[sampledRow]duplicate
	// files are those from the offset first on.
	files            []discovered
	first, committed int64
	location         uint64
	commits          map[string]commitMark
	// broken is set once the log may differ from what is held here.
	broken bool
}

func (l *ledger) end() int64 { return l.first + int64(len(l.files)) }

// load reads the log, unless what is held is known to match it.
func (l *ledger) load() error {
	if l.seen != nil && !l.broken {
		return nil
	}
	entries, err := l.log.Entries()
	if err != nil {
		return err
	}
	read := ledger{
		log: l.log, seen: map[pathKey]identity{}, identities: map[identity]pathKey{},
		traced: map[pathKey]int{}, owners: map[uint64]pathKey{}, copies: map[sampledRow]duplicate{},
	}
	for i, data := range entries {
		var entry ledgerEntry
		err := json.Unmarshal(data, &entry)
		if entry.Version > ledgerVersion {
			return pushdown.Errorf(pushdown.FailedPrecondition, "the stream's log of files is in version %d; upgrade Flightgate", entry.Version)
		}
		if i == 0 {
			read.first = entry.First
		}
		if err != nil || entry.Version < 1 || entry.First != read.end() || !read.apply(entry) {
			return pushdown.Errorf(pushdown.DataLoss, "entry %d of the stream's log of files is damaged; restore the state folder, or drop the stream", i)
		}
	}
	read.committed = max(read.first, l.committed)
	*l = read
	return nil
}

func (l *ledger) remember(key pathKey, file identity) { l.seen[key], l.identities[file] = file, key }

// trace returns one that is not sampled for a file that has none.
func (l *ledger) trace(key pathKey) trace {
	if at, ok := l.traced[key]; ok {
		return l.traces[at]
	}
	return trace{Key: key}
}

// pending returns the files that have an offset, but are not committed.
func (l *ledger) pending() map[pathKey]bool {
	keys := map[pathKey]bool{}
	for _, file := range l.files[min(l.committed, l.end())-l.first:] {
		keys[keyOf(file.object().Path)] = true
	}
	return keys
}

func unpack[T any](packed []byte) (items []T, whole bool) {
	items = make([]T, len(packed)/binary.Size(*new(T)))
	n, err := binary.Decode(packed, binary.LittleEndian, items)
	return items, err == nil && n == len(packed)
}

// pack puts items into a field of the last entry, and of as many more as it takes.
func pack[T any](entries []ledgerEntry, first int64, items []T, field func(*ledgerEntry) *[]byte) []ledgerEntry {
	for chunk := range slices.Chunk(items, entryFiles) {
		if len(entries) == 0 || *field(&entries[len(entries)-1]) != nil {
			entries = append(entries, ledgerEntry{Version: ledgerVersion, First: first})
		}
		*field(&entries[len(entries)-1]), _ = binary.Append(nil, binary.LittleEndian, chunk) // its fields have fixed sizes
	}
	return entries
}

func (l *ledger) apply(entry ledgerEntry) (ok bool) {
	seen, seenWhole := unpack[seenFile](entry.Seen)
	traces, tracesWhole := unpack[trace](entry.Traces)
	copies, copiesWhole := unpack[duplicate](entry.Copies)
	if !seenWhole || !tracesWhole || !copiesWhole {
		return false
	}
	for _, file := range traces {
		if known := l.trace(file.Key); known.Sampled && known.Sample == file.Sample {
			l.traces[l.traced[file.Key]] = file
		} else {
			l.traced[file.Key], l.traces = len(l.traces), append(l.traces, file)
			for _, hash := range file.hashes() {
				l.owners[hash] = file.Key
			}
		}
		for i, hash := range file.hashes() {
			if file.Recurring&(1<<i) != 0 && l.owners[hash] == file.Key {
				delete(l.owners, hash)
			}
		}
	}
	for _, known := range copies {
		if l.copies[known.sampledRow] = known; known.Until == 0 {
			delete(l.copies, known.sampledRow)
		}
	}
	for _, file := range seen {
		l.remember(file.Key, file.identity)
	}
	for _, file := range entry.Files {
		l.remember(keyOf(file.object().Path), file.identity())
	}
	if l.files = append(l.files, entry.Files...); entry.Location != 0 {
		l.location, l.commits = entry.Location, entry.Commits
	}
	return true
}

// entriesOf cuts up a change. The files that are passed over, and how far the
// commits were followed, come last: a crash in between has them followed again.
func entriesOf(first int64, next change, location uint64, commits map[string]commitMark) []ledgerEntry {
	var entries []ledgerEntry
	for chunk := range slices.Chunk(next.files, entryFiles) {
		entries = append(entries, ledgerEntry{Version: ledgerVersion, First: first, Files: chunk})
		first += int64(len(chunk))
	}
	entries = pack(entries, first, next.seen, func(e *ledgerEntry) *[]byte { return &e.Seen })
	entries = pack(entries, first, next.copies, func(e *ledgerEntry) *[]byte { return &e.Copies })
	entries = pack(entries, first, next.traces, func(e *ledgerEntry) *[]byte { return &e.Traces })
	if entries == nil {
		entries = []ledgerEntry{{Version: ledgerVersion, First: first}}
	}
	last := &entries[len(entries)-1]
	last.Location, last.Commits = location, commits
	return entries
}

func (e ledgerEntry) encode() []byte {
	data, _ := json.Marshal(e) // plain strings and numbers cannot fail
	return data
}

func (l *ledger) record(next change, location uint64, commits map[string]commitMark) error {
	if len(next.files)+len(next.seen)+len(next.traces)+len(next.copies) == 0 && location == l.location && maps.Equal(commits, l.commits) {
		return nil
	}
	for _, entry := range entriesOf(l.end(), next, location, commits) {
		if err := l.log.Append(entry.encode()); err != nil {
			l.broken = true
			return err
		}
		l.apply(entry)
	}
	return nil
}

// commit lets go of the files before an offset, once that is worth a new log.
func (l *ledger) commit(offset int64) error {
	l.committed = max(l.committed, offset)
	done := int(l.committed - l.first)
	if done < max(compactFiles, len(l.seen)/compactShare) {
		return nil
	}
	seen := make([]seenFile, 0, len(l.seen))
	for key, known := range l.seen {
		seen = append(seen, seenFile{key, known})
	}
	all := change{files: l.files[done:], seen: seen, copies: slices.Collect(maps.Values(l.copies))}
	for at, file := range l.traces {
		if file.Sampled || l.traced[file.Key] == at {
			all.traces = append(all.traces, file)
		}
	}
	var encoded [][]byte
	for _, entry := range entriesOf(l.committed, all, l.location, l.commits) {
		encoded = append(encoded, entry.encode())
	}
	if err := l.log.Replace(encoded); err != nil {
		l.broken = true
		return err
	}
	l.first, l.files = l.committed, slices.Clone(l.files[done:])
	return nil
}

// between returns the files from one offset up to another.
func (l *ledger) between(start, end int64) ([]discovered, error) {
	if err := l.load(); err != nil {
		return nil, err
	}
	switch {
	case end > l.end():
		return nil, pushdown.Errorf(pushdown.DataLoss,
			"the stream has reached file %d, but its log of files ends at %d; restore the state folder, or drop the stream", end, l.end())
	case start == end:
		return nil, nil
	case start > end || start < l.first:
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the stream's files from %d up to %d can no longer be read", start, end)
	}
	return l.files[start-l.first : end-l.first], nil
}
