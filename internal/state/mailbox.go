package state

import (
	"os"
	"path/filepath"
	"time"
)

// A mailbox takes short notes from any replica to the process that opened it.
// Each note is the name of an empty file. Notes are hints: one that cannot be
// delivered is dropped.

const mailboxPrefix = "query-"

func (f *Folder) mailboxRoot() string { return filepath.Join(f.path, "mailboxes") }

func (f *Folder) mailboxDir(name string) string {
	return filepath.Join(f.mailboxRoot(), mailboxPrefix+filepath.Base(name))
}

// OpenMailbox returns functions that take the notes posted since the last call,
// and that remove the mailbox.
func (f *Folder) OpenMailbox(name string) (take func() []string, remove func()) {
	removeAbandoned(f.mailboxRoot(), mailboxPrefix, time.Now())
	path := f.mailboxDir(name)
	_ = os.MkdirAll(path, 0o700)
	dir, err := os.Open(path)
	if err != nil {
		return func() []string { return nil }, func() {}
	}
	tryLock(dir)
	take = func() (notes []string) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			_ = os.Remove(filepath.Join(path, entry.Name()))
			notes = append(notes, entry.Name())
		}
		return notes
	}
	return take, func() {
		_ = os.RemoveAll(path)
		_ = dir.Close()
	}
}

// Post leaves a note in a mailbox, if that is open.
func (f *Folder) Post(mailbox, note string) {
	_ = os.WriteFile(filepath.Join(f.mailboxDir(mailbox), filepath.Base(note)), nil, 0o600)
}
