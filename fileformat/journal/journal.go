package journal

import (
	"context"
	"errors"
	"io"
	"path"
	"strconv"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Folder holds a table's journal, in the table's own folder.
const Folder = "_flightgate"

// maxEntryBytes leaves room for every file that a table may have.
const maxEntryBytes = 1 << 30

// errErased means that the journal was deleted while it was being read.
var errErased = pushdown.Errorf(pushdown.Aborted, "the table was dropped meanwhile; run the statement again")

// Journal is the journal of the table in one folder, which need not have one.
type Journal struct {
	store  storage.Store
	folder string
}

// At returns the journal of the table in folder. It reads nothing.
func At(store storage.Store, folder string) Journal { return Journal{store, folder} }

// head is an entry with its place. The zero value stands before the first.
type head struct {
	entry
	number  int64
	version string // of the entry's file
}

func (j Journal) own() string             { return path.Join(j.folder, Folder) }
func (j Journal) staging() string         { return path.Join(j.own(), "staging") }
func (j Journal) marker(id string) string { return path.Join(j.staging(), id) }
func (j Journal) pathOf(file File) string { return path.Join(j.folder, string(file.Path)) }
func (j Journal) entryPath(n int64) string {
	return path.Join(j.own(), strconv.FormatInt(n, 10)+".json")
}

func (j Journal) has(ctx context.Context, name string) (bool, error) {
	_, found, err := j.store.Probe(ctx, name)
	return found, err
}

// holds reports whether an entry is still there. A table that is dropped and
// created again numbers its entries anew.
func (j Journal) holds(ctx context.Context, known head) (bool, error) {
	if known.number == 0 {
		return true, nil
	}
	file, found, err := j.store.Probe(ctx, j.entryPath(known.number))
	return found && file.Version == known.version, err
}

// last finds the last entry, searching on from one that is known.
func (j Journal) last(ctx context.Context, known head) (head, error) {
	for {
		if holds, err := j.holds(ctx, known); err != nil {
			return head{}, err
		} else if !holds {
			known = head{}
		}
		number, err := j.search(ctx, known.number)
		if err != nil || number == known.number {
			return known, err
		}
		if found, err := j.read(ctx, number); !errors.Is(err, errErased) {
			return found, err
		}
	}
}

// search doubles its stride and then halves it, so it never lists the journal.
func (j Journal) search(ctx context.Context, number int64) (int64, error) {
	for stride, growing := int64(1), true; stride > 0; {
		found, err := j.has(ctx, j.entryPath(number+stride))
		if err != nil {
			return 0, err
		}
		if found {
			number += stride
		}
		if growing = growing && found; growing {
			stride *= 2
		} else {
			stride /= 2
		}
	}
	return number, ctx.Err()
}

func (j Journal) read(ctx context.Context, number int64) (head, error) {
	file, found, err := j.store.Probe(ctx, j.entryPath(number))
	switch {
	case err != nil:
		return head{}, err
	case !found:
		return head{}, errErased
	}
	read := head{number: number, version: file.Version}
	data, err := j.content(ctx, file.Object)
	if err == nil {
		read.entry, err = parseEntry(file.Path, data)
	} else if holds, failure := j.holds(ctx, read); failure == nil && !holds {
		err = errErased
	}
	return read, err
}

func (j Journal) content(ctx context.Context, object storage.Object) ([]byte, error) {
	file, err := j.store.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(object.Size, maxEntryBytes))
	_, err = io.ReadFull(io.NewSectionReader(file, 0, object.Size), data)
	return data, errors.Join(err, file.Close())
}

// between visits the entries after from, up to the last, until one gives an error.
func (j Journal) between(ctx context.Context, from, last head, visit func(entry) error) error {
	for number := from.number + 1; number < last.number; number++ {
		next, err := j.read(ctx, number)
		if err == nil {
			err = visit(next.entry)
		}
		if err != nil {
			return err
		}
	}
	if last.number <= from.number {
		return nil
	}
	return visit(last.entry)
}
