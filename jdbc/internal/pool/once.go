package pool

import (
	"context"

	"flightgate/jdbc/internal/dialect"
)

// Once runs use on a new connection, and closes it. On a pool that lends in no other way,
// nothing is ever tried again.
func (p *Pool) Once(ctx context.Context, use func(dialect.Conn) error) error {
	conn, err := p.take(ctx, use)
	if err == nil {
		p.giveBack(conn, false)
	}
	return err
}
