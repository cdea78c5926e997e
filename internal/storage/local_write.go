package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"flightgate/pushdown"
)

var errLinked = pushdown.Errorf(pushdown.FailedPrecondition,
	"it is a link, and nothing is written or deleted through one; put a real folder in its place")

func (l *local) Local() bool { return true }

func (l *local) Probe(_ context.Context, name string) (Entry, bool, error) {
	info, err := within(l, name, (*os.Root).Stat)
	switch {
	case err == nil:
		entry := l.describe(name, info, nil)
		entry.Changed = 0 // which a journal's own links move
		return entry, true, nil
	case isMissing(err), errors.Is(err, errLeaves), pushdown.CodeOf(err) == pushdown.PermissionDenied:
		return Entry{}, false, nil
	}
	return Entry{}, false, unreadable(name, err)
}

func (l *local) Direct(folder string) error {
	return l.change(context.Background(), folder, folder, func(*os.Root) error { return nil })
}

// change applies an operation to name, once sure that folder is behind no link.
func (l *local) change(ctx context.Context, folder, name string, operation func(*os.Root) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.only != "" {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the source is the single file %q; serve a folder to write to it", l.name)
	}
	root, err := os.OpenRoot(l.folder)
	if err != nil {
		return unwritable(name, err)
	}
	defer func() { _ = root.Close() }() // the root itself was not written
	way := Root
	for part := range strings.SplitSeq(folder, "/") {
		way = path.Join(way, part)
		if info, err := root.Lstat(way); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return unwritable(way, errLinked)
		}
	}
	return unwritable(name, operation(root))
}

// localFile is a file being written.
type localFile struct {
	ctx  context.Context
	file *os.File
	name string
}

func (l *local) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	created := &localFile{ctx: ctx, name: name}
	err := l.change(ctx, path.Dir(name), name, func(root *os.Root) (err error) {
		created.file, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	return created, nil
}

func (f *localFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	return n, unwritable(f.name, err)
}

func (f *localFile) Close() error {
	if err := f.ctx.Err(); err != nil {
		return errors.Join(err, f.file.Close())
	}
	return unwritable(f.name, errors.Join(f.file.Sync(), f.file.Close()))
}

func (l *local) CreateIfAbsent(ctx context.Context, name, scratch string, content []byte) error {
	file, err := l.Create(ctx, scratch)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = l.change(ctx, path.Dir(name), name, func(root *os.Root) error { return root.Link(scratch, name) })
	}
	_ = l.Remove(context.WithoutCancel(ctx), scratch) // it may be left behind
	return err
}

func (l *local) Move(ctx context.Context, from, to string) error {
	return l.change(ctx, path.Dir(to), to, func(root *os.Root) error { return root.Rename(from, to) })
}

func (l *local) Copy(ctx context.Context, from, to, scratch string) error {
	err := l.change(ctx, path.Dir(to), to, func(root *os.Root) error { return root.Link(from, to) })
	if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EXDEV) { // Linux links no file of another user's
		return err
	}
	source, err := within(l, from, openWithoutWaiting)
	if err != nil {
		return unreadable(from, err)
	}
	defer func() { _ = source.Close() }() // nothing was written
	file, err := l.Create(ctx, scratch)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return l.Move(ctx, scratch, to)
}

func (l *local) Remove(ctx context.Context, name string) error {
	return l.change(ctx, path.Dir(name), name, func(root *os.Root) error { return unlessMissing(root.Remove(name)) })
}

func (l *local) MakeFolder(ctx context.Context, folder string) error {
	return l.change(ctx, folder, folder, func(root *os.Root) error { return root.MkdirAll(folder, 0o777) })
}

func (l *local) RemoveFolder(ctx context.Context, folder string) error {
	return l.change(ctx, folder, folder, func(root *os.Root) error {
		if info, err := root.Lstat(folder); err != nil || !info.IsDir() || folder == Root {
			return unlessMissing(err)
		}
		if err := root.Remove(folder); !errors.Is(err, fs.ErrExist) { // which covers "not empty"
			return unlessMissing(err)
		}
		return nil
	})
}

func (l *local) Sync(ctx context.Context, folder string) error {
	return l.change(ctx, folder, folder, func(root *os.Root) error {
		file, err := openWithoutWaiting(root, folder)
		if err != nil {
			return unlessMissing(err)
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

func (l *local) Lock(folder string) (release func(), ok bool, err error) {
	return l.hold(context.Background(), folder, os.O_RDONLY)
}

// Claim tries again if another writer's cleanup takes the folder or the marker
// before it is locked.
func (l *local) Claim(ctx context.Context, marker string, _ func(error)) (release func(), err error) {
	const tries = 1000
	for range tries {
		ok := false
		if err = l.MakeFolder(ctx, path.Dir(marker)); err == nil {
			release, ok, err = l.hold(ctx, marker, os.O_RDWR|os.O_CREATE)
		}
		if ok || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			return release, err
		}
	}
	return nil, pushdown.Errorf(pushdown.Aborted, "cannot write %q: something is in its way; try again", marker)
}

func (l *local) Seize(ctx context.Context, marker string) (release func(), ok bool, err error) {
	if release, ok, err = l.hold(ctx, marker, os.O_RDWR); isMissing(err) {
		return nothing, true, nil
	}
	return release, ok, err
}

// hold takes a lock that ends with the process, on what still has the name.
func (l *local) hold(ctx context.Context, name string, flags int) (release func(), ok bool, err error) {
	err = l.change(ctx, name, name, func(root *os.Root) error {
		file, err := root.OpenFile(name, flags|syscall.O_NONBLOCK, 0o666)
		if err != nil {
			return err
		}
		release = func() { _ = file.Close() } // nothing was written
		if ok, err = tryLock(file); ok {
			locked, lockedErr := file.Stat()
			named, namedErr := root.Stat(name)
			err = errors.Join(lockedErr, namedErr)
			ok = err == nil && os.SameFile(locked, named)
		}
		if !ok {
			release()
		}
		return err
	})
	return release, ok, err
}

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

// IsFull reports whether a local write failed for want of room.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// unwritable names the path as the caller knows it, without the machine's own.
func unwritable(name string, err error) error {
	if err == nil {
		return nil
	}
	code := pushdown.FailedPrecondition
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		switch err = number; number {
		case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EMFILE:
			code = pushdown.ResourceExhausted
		case syscall.EEXIST:
			code = pushdown.AlreadyExists
		case syscall.EIO:
			code = pushdown.Unavailable
		}
	}
	return pushdown.Errorf(code, "cannot write %q: %w", name, err)
}

func tryLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}
