package engine

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/klauspost/compress/s2"

	"flightgate/internal/cache"
	"flightgate/pushdown"
)

const memoBytes = 16 << 20

// memoKey is the digest of a question, which may be a whole tree.
type memoKey [sha256.Size]byte

// WithMemo returns an engine whose binders remember their answers. Clients prepare
// a statement and then run it, so most are asked for twice. Without it a lookup by
// key takes 1.6 times as long.
func WithMemo(e Engine) Engine { return memoEngine{e, cache.New[memoKey, any](memoBytes)} }

type memoEngine struct {
	Engine
	answers *cache.Cache[memoKey, any]
}

func (e memoEngine) Binder(user string) Binder { return memoBinder{e.Engine.Binder(user), e.answers} }

type memoBinder struct {
	Binder
	answers *cache.Cache[memoKey, any]
}

// remember shares no work under way, as one user would then wait for another's turn.
func remember[T any](m memoBinder, question string, size func(T) int, ask func() (T, error)) (T, error) {
	key := memoKey(sha256.Sum256([]byte(question)))
	if known, ok := m.answers.Get(key); ok {
		return known.(T), nil
	}
	answer, err := ask()
	if bytes := size(answer); err == nil && bytes <= memoBytes/4 {
		m.answers.Put(key, answer, int64(bytes))
	}
	return answer, err
}

// rememberText compresses, as a tree's JSON is a hundred times as long as its SQL and very repetitive.
func rememberText(m memoBinder, question string, ask func() (string, error)) (text string, _ error) {
	packed, err := remember(m, question, func(packed string) int { return len(packed) }, func() (_ string, err error) {
		text, err = ask()
		return string(s2.Encode(nil, []byte(text))), err
	})
	if err != nil || text != "" {
		return text, err
	}
	unpacked, err := s2.Decode(nil, []byte(packed))
	return string(unpacked), err
}

func (m memoBinder) Parse(ctx context.Context, sql string) (string, error) {
	return rememberText(m, "parse:"+sql, func() (string, error) { return m.Binder.Parse(ctx, sql) })
}

func (m memoBinder) Print(ctx context.Context, tree string) (string, error) {
	return rememberText(m, "print:"+tree, func() (string, error) { return m.Binder.Print(ctx, tree) })
}

func (m memoBinder) Describe(ctx context.Context, scope Scope, sql string) (Shape, error) {
	const bytesPerField = 200
	size := func(shape Shape) int { return bytesPerField * (len(shape.Columns) + len(shape.Parameters)) }
	return remember(m, "describe:"+scope.digest()+sql, size, func() (Shape, error) { return m.Binder.Describe(ctx, scope, sql) })
}

func (m memoBinder) Regularize(ctx context.Context, scope Scope, sql string) (string, error) {
	ask := func() (string, error) { return m.Binder.Regularize(ctx, scope, sql) }
	if scope.ReadsClock {
		return ask()
	}
	return rememberText(m, "regularize:"+scope.digest()+sql, ask)
}

func (m memoBinder) TypeOf(ctx context.Context, expression string, columns []pushdown.Type) (pushdown.Type, error) {
	return remember(m, fmt.Sprintf("type:%q%s", columns, expression), func(pushdown.Type) int { return 0 },
		func() (pushdown.Type, error) { return m.Binder.TypeOf(ctx, expression, columns) })
}

func (s Scope) digest() string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%d %q %q %q %q %q", s.Version, s.Audience, s.Catalog, s.Schema, s.TimeZone, s.Constants)
	for _, shadow := range s.Shadows {
		_, _ = fmt.Fprintf(hash, "%q%q%q%s", shadow.Catalog, shadow.Schema, shadow.Table, ColumnList(shadow.Columns))
	}
	return string(hash.Sum(nil))
}
