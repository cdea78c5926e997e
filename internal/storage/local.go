package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"flightgate/pushdown"
)

var (
	errLeaves  = errors.New("it is a link that leaves the source; serve its target as a source of its own")
	errSpecial = errors.New("it is not a regular file")
)

// local is a folder on this machine. It keeps no descriptor, so that a folder
// which is deleted and made again is still followed.
type local struct {
	folder string
	name   string
	only   string // the one file of the folder that is visible, if any
}

func openLocal(location string) (Store, error) {
	if location == "" {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the source's path is empty")
	}
	absolute, err := filepath.Abs(location)
	if err != nil {
		return nil, unreadable(location, err)
	}
	info, err := os.Stat(absolute)
	if err != nil {
		return nil, unreadable(location, err)
	}
	if info.IsDir() {
		return &local{folder: absolute, name: filepath.Base(absolute)}, nil
	}
	if !info.Mode().IsRegular() {
		return nil, unreadable(location, errSpecial)
	}
	target, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return nil, unreadable(location, err)
	}
	return &local{folder: filepath.Dir(target), name: filepath.Base(absolute), only: filepath.Base(target)}, nil
}

func (l *local) Name() string { return l.name }
func (l *local) Close() error { return nil }

func (l *local) List(ctx context.Context, folder string) ([]Entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if l.only != "" && folder == Root {
		entry, err := l.Stat(ctx, l.only)
		entry.Name, entry.Err = l.name, cmp.Or(err, entry.Err)
		return []Entry{entry}, nil
	}
	reads := readSetOf(ctx)
	if entries, ok := reads.cachedList(folder); ok {
		return entries, nil
	}
	reads.addStat(folder, filepath.Join(l.folder, folder))
	file, err := within(l, folder, openFolder)
	if err != nil {
		if !isMissing(err) && !errors.Is(err, fs.ErrPermission) {
			reads.invalidate(folder)
		}
		return nil, unreadable(folder, err)
	}
	reserved := reservedFiles()
	entries, err := reads.readFolder(folder, filepath.Join(l.folder, folder), file, func(info fs.FileInfo) Entry {
		return l.describe(path.Join(folder, info.Name()), info, reserved)
	})
	if err = errors.Join(err, file.Close()); err != nil {
		reads.invalidate(folder)
		return nil, unreadable(folder, err)
	}
	return entries, nil
}

func entriesOf(infos []fs.FileInfo, describe func(fs.FileInfo) Entry) []Entry {
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		entries[i] = describe(info)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

func (l *local) Stat(ctx context.Context, name string) (Entry, error) {
	readSetOf(ctx).addStat(name, filepath.Join(l.folder, name))
	info, err := within(l, name, (*os.Root).Stat)
	if err != nil {
		return Entry{Object: Object{Path: name}}, unreadable(name, err)
	}
	return l.describe(name, info, reservedFiles()), nil
}

func (l *local) describe(name string, info fs.FileInfo, reserved fileSet) Entry {
	entry := Entry{Object: Object{Path: name}, Name: path.Base(name)}
	var err error
	if info.Mode()&fs.ModeSymlink != 0 {
		info, err = within(l, name, (*os.Root).Stat)
	}
	switch {
	case err != nil:
		entry.Err = pushdown.Errorf(pushdown.FailedPrecondition, "%w", unreadable(name, err))
	case !info.IsDir() && !info.Mode().IsRegular():
		entry.Err = unreadable(name, errSpecial)
	case reserved.has(info):
		entry.Err = unreadable(name, ErrDatabase)
	default:
		entry.Folder, entry.Size, entry.Modified, entry.Version = info.IsDir(), info.Size(), info.ModTime(), version(info)
		entry.Changed = changeTime(info)
	}
	return entry
}

func (l *local) Open(ctx context.Context, object Object) (File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if reserved := reservedFiles(); len(reserved) > 0 {
		if info, err := within(l, object.Path, (*os.Root).Stat); err == nil && reserved.has(info) {
			return nil, unreadable(object.Path, ErrDatabase)
		}
	}
	file, err := within(l, object.Path, openWithoutWaiting)
	if err != nil {
		return nil, compare(object, nil, err)
	}
	info, err := file.Stat()
	if err = compare(object, info, err); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (l *local) Check(_ context.Context, object Object) error {
	info, err := within(l, object.Path, (*os.Root).Stat)
	return compare(object, info, err)
}

func (l *local) Above(ctx context.Context, name string) (names []string, found bool) {
	folder, err := filepath.EvalSymlinks(l.folder)
	if err != nil {
		return nil, false
	}
	if l.only == "" {
		folder = filepath.Dir(folder)
	}
	for below := ""; folder != below; below, folder = folder, filepath.Dir(folder) {
		readSetOf(ctx).addStat(filepath.Join(folder, name), filepath.Join(folder, name))
		if info, err := os.Stat(filepath.Join(folder, name)); err != nil || !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(folder, name)) // a folder that cannot be listed still exists
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names, true
	}
	return nil, false
}

// within applies an operation to a path that must stay inside the store.
func within[T any](l *local, name string, operation func(*os.Root, string) (T, error)) (none T, err error) {
	if !filepath.IsLocal(name) || l.only != "" && name != l.only {
		return none, pushdown.Errorf(pushdown.PermissionDenied, "it is outside the source")
	}
	root, err := os.OpenRoot(l.folder)
	if err != nil {
		return none, err
	}
	defer func() { _ = root.Close() }() // nothing was written
	result, err := operation(root, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return result, err
	}
	// os.Root refuses absolute links, even those that end inside it.
	if name, err = l.resolve(name); err != nil {
		return none, err
	}
	return operation(root, name)
}

func (l *local) resolve(name string) (string, error) {
	folder, err := filepath.EvalSymlinks(l.folder)
	if err != nil {
		return "", err
	}
	target, err := filepath.EvalSymlinks(filepath.Join(folder, name))
	if err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(folder, target); err == nil && filepath.IsLocal(inside) {
		return inside, nil
	}
	return "", errLeaves
}

// openWithoutWaiting returns at once even if a named pipe took the file's place.
func openWithoutWaiting(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// openFolder never opens a file, which could be a database's.
func openFolder(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_DIRECTORY, 0)
}

func version(info fs.FileInfo) string {
	device, inode := fileID(info)
	text := strconv.AppendUint(make([]byte, 0, 48), inode, 36)
	if info.IsDir() {
		return string(strconv.AppendUint(append(text, '.'), device, 36))
	}
	// The device is left out: replicas see a shared mount under different ones.
	text = strconv.AppendInt(append(text, '.'), info.Size(), 36)
	return string(strconv.AppendInt(append(text, '.'), info.ModTime().UnixNano(), 36))
}

func compare(object Object, now fs.FileInfo, err error) error {
	switch {
	case isMissing(err):
		return changed(object.Path, "was removed")
	case err != nil:
		return unreadable(object.Path, err)
	case !now.Mode().IsRegular() || version(now) != object.Version || object.Changed != 0 && object.Changed != changeTime(now):
		return changed(object.Path, "changed")
	}
	return nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// unreadable names the path as the caller knows it, without the machine's own.
func unreadable(name string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	code := pushdown.CodeOf(err)
	switch {
	case isMissing(err):
		code = pushdown.NotFound
	case errors.Is(err, fs.ErrPermission), errors.Is(err, errLeaves), errors.Is(err, errSpecial), errors.Is(err, ErrDatabase):
		code = pushdown.FailedPrecondition
	case code == pushdown.Internal:
		code = pushdown.Unavailable
	}
	return pushdown.Errorf(code, "cannot read %q: %w", name, err)
}

func linkCount(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Nlink) //nolint:unconvert // it is narrower on some systems
}

func fileID(info fs.FileInfo) (device, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev), stat.Ino //nolint:unconvert // Dev is narrower on some systems
}
