package writes

import (
	"context"
	"io"
	"sync"

	"flightgate/fileformat"
	"flightgate/internal/storage"
)

// stepped makes one change to a store at a time, and lets a test come between.
type stepped struct {
	storage.Store
	mu     sync.Mutex
	before func(kind, name string) error
	after  func(kind, name string) error
}

func (s *stepped) options() fileformat.Options {
	return fileformat.Options{Writable: true, Intercept: func(store storage.Store) storage.Store { s.Store = store; return s }}
}

func (s *stepped) step(kind, name string, do func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.before != nil {
		err = s.before(kind, name)
	}
	if err == nil {
		err = do()
	}
	if err == nil && s.after != nil {
		err = s.after(kind, name)
	}
	return err
}

type steppedFile struct {
	io.WriteCloser
	store *stepped
	name  string
}

func (f steppedFile) Write(data []byte) (n int, err error) {
	err = f.store.step("write", f.name, func() (err error) { n, err = f.WriteCloser.Write(data); return err })
	return n, err
}

func (f steppedFile) Close() error {
	closeOnce := sync.OnceValue(f.WriteCloser.Close)
	defer func() { _ = closeOnce() }()
	return f.store.step("close", f.name, closeOnce)
}

func (s *stepped) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	file := steppedFile{store: s, name: name}
	if err := s.step("create", name, func() (err error) { file.WriteCloser, err = s.Store.Create(ctx, name); return err }); err != nil {
		return nil, err
	}
	return file, nil
}

func (s *stepped) Claim(ctx context.Context, marker string, lost func(error)) (release func(), err error) {
	err = s.step("claim", marker, func() (err error) { release, err = s.Store.Claim(ctx, marker, lost); return err })
	return release, err
}

func (s *stepped) CreateIfAbsent(ctx context.Context, name, scratch string, content []byte) error {
	return s.step("publish", name, func() error { return s.Store.CreateIfAbsent(ctx, name, scratch, content) })
}

func (s *stepped) Move(ctx context.Context, from, to string) error {
	return s.step("move", to, func() error { return s.Store.Move(ctx, from, to) })
}

func (s *stepped) Copy(ctx context.Context, from, to, scratch string) error {
	return s.step("copy", to, func() error { return s.Store.Copy(ctx, from, to, scratch) })
}

func (s *stepped) Remove(ctx context.Context, name string) error {
	return s.step("remove", name, func() error { return s.Store.Remove(ctx, name) })
}

func (s *stepped) MakeFolder(ctx context.Context, folder string) error {
	return s.step("mkdir", folder, func() error { return s.Store.MakeFolder(ctx, folder) })
}

func (s *stepped) RemoveFolder(ctx context.Context, folder string) error {
	return s.step("rmdir", folder, func() error { return s.Store.RemoveFolder(ctx, folder) })
}

func (s *stepped) Sync(ctx context.Context, folder string) error {
	return s.step("sync", folder, func() error { return s.Store.Sync(ctx, folder) })
}
