package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"flightgate/pushdown"
)

// expiryStep rounds expiry up, so that repeated queries share a manifest and
// nobody extends the life of a file that another process may be deleting.
const expiryStep = 10 * time.Minute

func (f *Folder) manifestDir() string { return filepath.Join(f.path, "manifests") }

// PutManifest keeps content at least until expiry, and returns its name.
func (f *Folder) PutManifest(content []byte, expiry time.Time) (string, error) {
	name := fmt.Sprintf("%d-%s", expiry.Truncate(expiryStep).Add(expiryStep).Unix(), digest(content))
	path := filepath.Join(f.manifestDir(), name)
	if _, err := os.Stat(path); err == nil {
		return name, nil
	}
	if err := createFile(path, content); err != nil {
		return "", pushdown.Errorf(pushdown.CodeOf(err), "cannot store a large plan: %w", err)
	}
	return name, nil
}

// Manifest returns exactly what PutManifest was given.
func (f *Folder) Manifest(name string) ([]byte, error) {
	content, err := readFile(filepath.Join(f.manifestDir(), filepath.Base(name)))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"the ticket's manifest is not in this server's state folder, which replicas must share; run the query again")
	case err != nil:
		return nil, pushdown.Errorf(pushdown.DataLoss, "cannot read the ticket's manifest: %w", err)
	case !strings.HasSuffix(name, "-"+digest(content)):
		return nil, pushdown.Errorf(pushdown.DataLoss, "manifest %s is damaged; delete it from the state folder", name)
	}
	return content, nil
}

// RemoveExpired deletes the manifests that expired before now, and what
// crashed processes left behind. What cannot be deleted waits for the next call.
func (f *Folder) RemoveExpired(now time.Time) {
	entries, _ := os.ReadDir(f.manifestDir())
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		expiry, err := strconv.ParseInt(prefix, 10, 64)
		expired := err == nil && expiry < now.Unix()
		if expired || strings.HasPrefix(entry.Name(), stagingPrefix) && isOld(entry, now) {
			_ = os.Remove(filepath.Join(f.manifestDir(), entry.Name()))
		}
	}
	removeDeadSpills(f.spillRoot())
	removeAbandoned(f.streamRoot(), stagingPrefix, now)
}

// isOld reports whether an entry's maker has had ample time to finish with it.
func isOld(entry fs.DirEntry, now time.Time) bool {
	info, err := entry.Info()
	return err == nil && now.Sub(info.ModTime()) > expiryStep
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
