package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"flightgate/cmd/flightgate/internal/project"
)

const historyEntries = 1000

// history is the shell's statements, one on each line of a private file. Each
// is appended at once, so that shells can share the file.
type history struct {
	path string
}

// load returns the latest entries, and trims a file that has grown long.
func (h *history) load() ([]string, error) {
	dir, err := project.UserDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	h.path = filepath.Join(dir, "history")
	text, err := os.ReadFile(h.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	latest := all[max(0, len(all)-historyEntries):]
	if len(all) > 2*historyEntries {
		return latest, os.WriteFile(h.path, []byte(strings.Join(latest, "\n")+"\n"), 0o600)
	}
	return latest, nil
}

// add does its best: a full disk is no reason to interrupt the user.
func (h *history) add(entry string) {
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(entry + "\n")
		_ = file.Close()
	}
}
