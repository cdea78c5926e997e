package storage

import "context"

type watchKey struct{}

// Begin forgets all changes so far. Each local folder that is then listed under
// the returned context is watched from before it is read.
func (w *Watch) Begin(ctx context.Context) context.Context {
	w.reset()
	return context.WithValue(ctx, watchKey{}, w)
}

func watchOf(ctx context.Context) *Watch {
	w, _ := ctx.Value(watchKey{}).(*Watch)
	return w
}
