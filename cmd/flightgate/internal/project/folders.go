package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"flightgate/internal/state"
)

const (
	projectsDir = "projects"
	startsShelf = "starts"
)

// folder is a state folder, and the starts of the project that has it, if one does.
type folder struct {
	path   string
	starts []Start
}

// foldersIn puts the root first.
func foldersIn(root string) ([]folder, error) {
	entries, err := os.ReadDir(filepath.Join(root, projectsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	folders := []folder{{path: root}}
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, folder{path: filepath.Join(root, projectsDir, entry.Name())})
		}
	}
	for i := range folders {
		documents, err := state.At(folders[i].path).Documents(startsShelf)
		if err != nil {
			return nil, err
		}
		for name, document := range documents {
			var start Start
			// To pass over it could leave its project without its state.
			if document.Err != nil || json.Unmarshal(document.Content, &start) != nil {
				return nil, fmt.Errorf("%s is damaged; delete it", filepath.Join(folders[i].path, startsShelf, name))
			}
			folders[i].starts = append(folders[i].starts, start)
		}
	}
	return folders, nil
}

func (s Start) choose(folders []folder) (own folder) {
	best := 0
	for _, each := range folders {
		if score := s.matchScore(each.starts); score > best {
			own, best = each, score
		}
	}
	return own
}

// claim returns the project's folder, which it makes if need be. passedOver is
// for a warning: other folders with views or streams on sources of the same
// names. A project hears once of other projects', and always of an unowned root.
func (s Start) claim(root string, list lister) (path string, passedOver []string, err error) {
	if err := os.MkdirAll(filepath.Join(root, projectsDir), 0o700); err != nil {
		return "", nil, err
	}
	lock, err := os.Open(root)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = lock.Close() }()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // for replicas that start at once; not every file system can

	folders, err := foldersIn(root)
	if err != nil {
		return "", nil, err
	}
	own := s.choose(folders)
	isNew := own.path == ""
	var share []item
	if folders[0].starts == nil { // the root is no project's, so some of its state may be this one's
		all, err := itemsIn(root)
		if err != nil {
			return "", nil, err
		}
		share = s.shareOf(all, isNew, list)
		if _, unused := os.Stat(filepath.Join(root, "key")); isNew && unused == nil && len(share) == len(all) {
			return root, nil, s.recordIn(root)
		}
	}
	if isNew {
		if own.path, err = os.MkdirTemp(filepath.Join(root, projectsDir), strings.Trim(filepath.Base(s.Dir), "/")+"-"); err != nil {
			return "", nil, err
		}
	}
	if err := s.recordIn(own.path); err != nil {
		return "", nil, err
	}
	for _, each := range share {
		if err := each.move(state.At(root), state.At(own.path)); err != nil {
			return "", nil, err
		}
	}
	for _, other := range folders {
		if (isNew || other.starts == nil) && s.hasNamesIn(other.path) {
			passedOver = append(passedOver, other.path)
		}
	}
	return own.path, passedOver, nil
}

func (s Start) hasNamesIn(path string) bool {
	items, _ := itemsIn(path) // another project's faults are its own
	return slices.ContainsFunc(items, func(each item) bool { return s.Sources[each.catalog] != "" })
}

func (s Start) recordIn(path string) error {
	shelf, err := state.At(path).Shelf(startsShelf)
	if err != nil {
		return err
	}
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return shelf.Put(fmt.Sprint(s.Config, s.Dir, s.Sources), content, true)
}
