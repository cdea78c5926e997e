package worker

import (
	"context"
	"errors"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

// Folding makes values of any size, slowly, and prints them as text. It is only a
// shortcut, so it gets memory and room for its answer in step with the query.
const (
	foldingMemory, foldingMemoryPerByte = 64 << 20, 1024
	foldedText, foldedTextPerByte       = 256 << 10, 32
	bytesPerColumn                      = 32
)

// Binder implements [engine.Engine], with whichever worker is free for each call.
func (e *Engine) Binder(user string) engine.Binder { return binder{e, user} }

type binder struct {
	engine *Engine
	user   string
}

func (b binder) ask(ctx context.Context, request wire.Request) (wire.Reply, error) {
	release, err := b.engine.bindSlots.take(ctx, b.user)
	if err != nil {
		return wire.Reply{}, err
	}
	defer release()
	// Whoever has a tree may ask what its functions are, and must get the truth.
	if _, err := functions.get(ctx, b.engine); err != nil {
		return wire.Reply{}, err
	}
	return b.engine.ask(ctx, request)
}

// ask tries twice, since a worker may have died of something else, and a question changes nothing.
func (e *Engine) ask(ctx context.Context, request wire.Request) (wire.Reply, error) {
	reply, err := e.askOnce(ctx, request)
	if errors.As(err, new(crash)) {
		return e.askOnce(ctx, request)
	}
	return reply, err
}

func (e *Engine) askOnce(ctx context.Context, request wire.Request) (wire.Reply, error) {
	p, err := e.take(ctx)
	if err != nil {
		return wire.Reply{}, err
	}
	defer e.put(p)
	if request.Operation == wire.Regularize {
		size := int64(len(request.Text))
		for _, shadow := range request.Scope.Shadows {
			size += bytesPerColumn * int64(len(shadow.Columns))
		}
		e.confine(p, foldingMemory+foldingMemoryPerByte*size, engine.ErrFoldsLarge)
		request.Bytes = foldedText + foldedTextPerByte*size
	}
	return p.ask(ctx, request)
}

func (b binder) text(ctx context.Context, request wire.Request) (string, error) {
	reply, err := b.ask(ctx, request)
	if err != nil {
		return "", err
	}
	return reply.Texts[0], nil
}

func (b binder) Parse(ctx context.Context, sql string) (string, error) {
	return b.text(ctx, wire.Request{Operation: wire.Parse, Text: sql})
}

func (b binder) Print(ctx context.Context, tree string) (string, error) {
	return b.text(ctx, wire.Request{Operation: wire.Print, Text: tree})
}

func (b binder) SyntaxError(ctx context.Context, sql string) error {
	_, err := b.ask(ctx, wire.Request{Operation: wire.SyntaxError, Text: sql})
	return err
}

func (b binder) Describe(ctx context.Context, scope engine.Scope, sql string) (engine.Shape, error) {
	reply, err := b.ask(ctx, wire.Request{Operation: wire.Describe, Scope: wire.ScopeOf(scope), Text: sql})
	return engine.Shape{Columns: reply.Columns, Parameters: reply.Parameters}, err
}

func (b binder) Regularize(ctx context.Context, scope engine.Scope, sql string) (string, error) {
	regular, err := b.text(ctx, wire.Request{Operation: wire.Regularize, Scope: wire.ScopeOf(scope), Text: sql})
	if err == nil && regular == "" {
		return "", engine.ErrFoldsLarge
	}
	return regular, err
}

func (b binder) TypeOf(ctx context.Context, expression string, columns []pushdown.Type) (pushdown.Type, error) {
	reply, err := b.ask(ctx, wire.Request{Operation: wire.TypeOf, Text: expression, Types: columns})
	return reply.Type, err
}

func (b binder) TimeZone(ctx context.Context, name string) (string, error) {
	return b.text(ctx, wire.Request{Operation: wire.TimeZone, Text: name})
}
