package state

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Login returns the log of one user's last login. Any process may replace it.
func (f *Folder) Login(user string) *Log {
	return &Log{path: filepath.Join(f.loginRoot(), fmt.Sprintf("%x", sha256.Sum256([]byte(user))))}
}

// KeepLogins makes room for the logs of logins.
func (f *Folder) KeepLogins() (err error) {
	defer noteFull(&err)
	return os.MkdirAll(f.loginRoot(), 0o700)
}

func (f *Folder) loginRoot() string { return filepath.Join(f.path, "logins") }
