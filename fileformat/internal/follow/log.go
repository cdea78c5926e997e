package follow

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// logVersion 1 lacks samples, so its files are sampled when the stream next looks.
	logVersion = 2
	// entryFiles is the most files in one entry of the log.
	entryFiles = 4096
	// The log is compacted once it spells out this many committed files, and this
	// share of all that were seen. Each file thus pays for a fixed amount of it.
	compactFiles, compactShare = 64, 4
	// Only the last recentFiles keep whole samples, and the others oldRows of theirs.
	recentFiles, oldRows = 10_000, 8
	// maxSchemas is how many sets of columns are remembered.
	maxSchemas = 16
)

// pathKey stands for a path in the set of files seen.
type pathKey [16]byte

func keyOf(path string) pathKey {
	sum := sha256.Sum256([]byte(path))
	return pathKey(sum[:len(pathKey{})])
}

func (k pathKey) MarshalText() ([]byte, error) {
	return base64.RawStdEncoding.AppendEncode(nil, k[:]), nil
}

func (k *pathKey) UnmarshalText(text []byte) error {
	decoded, err := base64.RawStdEncoding.AppendDecode(nil, text)
	copy(k[:], decoded)
	return err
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

// fingerprint is what tells a file's rows in another file.
type fingerprint struct {
	Key pathKey `json:"key"`
	// Changed is the file's change time when its content was last checked, if it has one.
	Changed int64 `json:"changed,omitempty"`
	// Sampled says that the rest is set. Rows is negative if not all were read.
	Sampled bool  `json:"sampled,omitempty"`
	Rows    int64 `json:"rows,omitempty"`
	// Sum is the same for the same rows, in any order, and adds up over files.
	Sum    uint64 `json:"sum,omitempty"`
	Sample sample `json:"hashes,omitempty"`
	// Recurring has a bit for each of them that had a true duplicate, and so proves nothing.
	Recurring uint64 `json:"recurring,omitempty"`
	// Gone says that the file was no longer there when later ones were taken.
	Gone bool `json:"gone,omitempty"`
}

func (t fingerprint) leastRows() int64 {
	if t.Rows < 0 {
		return headRows
	}
	return t.Rows
}

func (t fingerprint) rowsPerHash() float64 {
	return float64(t.leastRows()) / float64(max(1, len(t.Sample)))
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

// change is what a stream adds to its log at once.
type change struct {
	// files get the next offsets. Those in seen get none.
	files        []discovered
	seen         []seenFile
	fingerprints []fingerprint
	copies       []duplicate
	gone         []pathKey // whose fingerprints become so
	merged       []mergedFile
	// schemas are the columns of the sampled files.
	schemas [][]string
}

// discovered is a file with a place in the stream.
type discovered struct {
	filestore.Ref
	Content uint64 `json:"content,omitempty"`
	Rows    int64  `json:"rows,omitempty"`
}

func discoveredOf(file storage.Object) discovered {
	found := discovered{Ref: filestore.RefOf(file)}
	found.Modified = new(file.Modified.UnixMilli())
	return found
}

func (d discovered) identity() identity { return identity{d.Size, digest(d.Version), d.Content} }

// logEntry is one entry of a stream's log.
type logEntry struct {
	Version int `json:"version"`
	// First is the offset of the first of Files.
	First int64        `json:"first"`
	Files []discovered `json:"files,omitempty"`
	// These hold one [seenFile], [duplicate] or [mergedFile] after another, in little-endian order.
	Seen         []byte        `json:"seen,omitempty"`
	Copies       []byte        `json:"duplicates,omitempty"`
	Merged       []byte        `json:"merged,omitempty"`
	Fingerprints []fingerprint `json:"samples,omitempty"`
	Gone         []pathKey     `json:"gone,omitempty"`
	Schemas      [][]string    `json:"schemas,omitempty"`
	// Location is a digest of where the table is, which may hold a secret.
	Location uint64 `json:"location,omitempty"`
	// Commits says how far each of the table's own logs has been followed.
	Commits tableformat.Positions `json:"commits,omitempty"`
}

// sourceLog is the files that a stream has discovered, as its stored log has them.
type sourceLog struct {
	log  pushdown.Log
	seen map[pathKey]identity
	// identities are the values of seen, by which a renamed file is known.
	identities map[identity]pathKey
	// fingerprints are in the order of their logging, and latest has each file's last.
	fingerprints []fingerprint
	latest       map[pathKey]int
	// owners has the last file that each row was sampled from, unless the row recurs.
	owners map[uint64]pathKey
	copies map[sampledRow]duplicate
	// merged has the file that took the rows of each that the gateway compacted.
	merged map[pathKey]pathKey
	// schemas are the latest sets of columns that sampled files had.
	schemas [][]string
	// files are those from the offset first on.
	files            []discovered
	first, committed int64
	location         uint64
	commits          tableformat.Positions
	// broken is set once the log may differ from what is held here.
	broken bool
}

func (l *sourceLog) end() int64 { return l.first + int64(len(l.files)) }

// load reads the log, unless what is held is known to match it.
func (l *sourceLog) load() error {
	if l.seen != nil && !l.broken {
		return nil
	}
	entries, err := l.log.Entries()
	if err != nil {
		return err
	}
	read := sourceLog{
		log: l.log, seen: map[pathKey]identity{}, identities: map[identity]pathKey{}, merged: map[pathKey]pathKey{},
		latest: map[pathKey]int{}, owners: map[uint64]pathKey{}, copies: map[sampledRow]duplicate{},
	}
	for i, data := range entries {
		var entry logEntry
		err := json.Unmarshal(data, &entry)
		if entry.Version > logVersion {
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

func (l *sourceLog) remember(key pathKey, file identity) { l.seen[key], l.identities[file] = file, key }

// fingerprint returns one that is not sampled for a file that has none.
func (l *sourceLog) fingerprint(key pathKey) fingerprint {
	if at, ok := l.latest[key]; ok {
		return l.fingerprints[at]
	}
	return fingerprint{Key: key}
}

// pending returns the files that have an offset, but are not committed.
func (l *sourceLog) pending() map[pathKey]bool {
	keys := map[pathKey]bool{}
	for _, file := range l.files[min(l.committed, l.end())-l.first:] {
		keys[keyOf(file.Object().Path)] = true
	}
	return keys
}

func unpack[T any](packed []byte) (items []T, whole bool) {
	items = make([]T, len(packed)/binary.Size(*new(T)))
	n, err := binary.Decode(packed, binary.LittleEndian, items)
	return items, err == nil && n == len(packed)
}

func pack[T any](items []T) []byte {
	packed, _ := binary.Append(nil, binary.LittleEndian, items) // its fields have fixed sizes
	return packed
}

// spread puts items into the last entry, and into as many more as it takes.
func spread[T any](entries []logEntry, first int64, items []T, set func(*logEntry, []T)) []logEntry {
	for at := 0; at < len(items); at += entryFiles {
		if at > 0 {
			entries = append(entries, logEntry{Version: logVersion, First: first})
		}
		set(&entries[len(entries)-1], items[at:min(at+entryFiles, len(items))])
	}
	return entries
}

func (l *sourceLog) apply(entry logEntry) (ok bool) {
	seen, seenWhole := unpack[seenFile](entry.Seen)
	copies, copiesWhole := unpack[duplicate](entry.Copies)
	merged, mergedWhole := unpack[mergedFile](entry.Merged)
	if !seenWhole || !copiesWhole || !mergedWhole {
		return false
	}
	for _, file := range merged {
		l.merged[file.Key] = file.Into
	}
	l.schemas = append(l.schemas, entry.Schemas...)
	l.schemas = l.schemas[max(0, len(l.schemas)-maxSchemas):]
	for _, file := range entry.Fingerprints {
		if known := l.fingerprint(file.Key); known.Sampled && slices.Equal(known.Sample, file.Sample) {
			l.fingerprints[l.latest[file.Key]] = file
		} else {
			l.latest[file.Key], l.fingerprints = len(l.fingerprints), append(l.fingerprints, file)
			for _, hash := range file.Sample {
				l.owners[hash] = file.Key
			}
		}
		for i, hash := range file.Sample {
			if file.Recurring&(1<<i) != 0 && l.owners[hash] == file.Key {
				delete(l.owners, hash)
			}
		}
	}
	for _, key := range entry.Gone {
		if at, ok := l.latest[key]; ok {
			l.fingerprints[at].Gone = true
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
		l.remember(keyOf(file.Object().Path), file.identity())
	}
	if l.files = append(l.files, entry.Files...); entry.Location != 0 {
		l.location, l.commits = entry.Location, entry.Commits
	}
	return true
}

// entriesOf cuts up a change. The files that are passed over, and how far the
// commits were followed, come last: a crash in between has them followed again.
func entriesOf(first int64, next change, location uint64, commits tableformat.Positions) []logEntry {
	var entries []logEntry
	for chunk := range slices.Chunk(next.files, entryFiles) {
		entries = append(entries, logEntry{Version: logVersion, First: first, Files: chunk})
		first += int64(len(chunk))
	}
	if entries == nil {
		entries = []logEntry{{Version: logVersion, First: first}}
	}
	entries[0].Schemas = next.schemas
	entries = spread(entries, first, next.seen, func(e *logEntry, part []seenFile) { e.Seen = pack(part) })
	entries = spread(entries, first, next.copies, func(e *logEntry, part []duplicate) { e.Copies = pack(part) })
	entries = spread(entries, first, next.fingerprints, func(e *logEntry, part []fingerprint) { e.Fingerprints = part })
	entries = spread(entries, first, next.gone, func(e *logEntry, part []pathKey) { e.Gone = part })
	entries = spread(entries, first, next.merged, func(e *logEntry, part []mergedFile) { e.Merged = pack(part) })
	last := &entries[len(entries)-1]
	last.Location, last.Commits = location, commits
	return entries
}

func (e logEntry) encode() []byte {
	data, _ := json.Marshal(e) // plain strings and numbers cannot fail
	return data
}

func (l *sourceLog) record(next change, location uint64, commits tableformat.Positions) error {
	if len(next.files)+len(next.seen)+len(next.fingerprints)+len(next.copies) == 0 && location == l.location && maps.Equal(commits, l.commits) {
		return nil
	}
	known := slices.Clone(l.schemas)
	for _, schema := range next.schemas {
		if len(schema) > 0 && len(known) < 2*maxSchemas && !slices.ContainsFunc(known, func(other []string) bool { return slices.Equal(other, schema) }) {
			known = append(known, schema)
		}
	}
	next.schemas = known[len(l.schemas):]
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
func (l *sourceLog) commit(offset int64) error {
	l.committed = max(l.committed, offset)
	done := int(l.committed - l.first)
	if done < max(compactFiles, len(l.seen)/compactShare) {
		return nil
	}
	seen := make([]seenFile, 0, len(l.seen))
	for key, known := range l.seen {
		seen = append(seen, seenFile{key, known})
	}
	all := change{files: l.files[done:], seen: seen, copies: slices.Collect(maps.Values(l.copies)), schemas: l.schemas}
	for key, into := range l.merged {
		all.merged = append(all.merged, mergedFile{key, into})
	}
	for at, file := range l.fingerprints {
		if at < len(l.fingerprints)-recentFiles {
			file.Sample = file.Sample[:min(len(file.Sample), oldRows)]
		}
		if file.Sampled || l.latest[file.Key] == at {
			all.fingerprints = append(all.fingerprints, file)
		}
	}
	var encoded [][]byte
	for _, entry := range entriesOf(l.committed, all, l.location, l.commits) {
		encoded = append(encoded, entry.encode())
	}
	l.broken = true // so that what is held shrinks too
	if err := l.log.Replace(encoded); err != nil {
		return err
	}
	return l.load()
}

// between returns the files from one offset up to another.
func (l *sourceLog) between(start, end int64) ([]discovered, error) {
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
