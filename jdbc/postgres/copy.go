package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"flightgate/pushdown"
)

const (
	copyPieceBytes = 256 << 10
	headerBytes    = 5
)

var errNotSent = errors.New("the rows could not be sent")

// copySender frames COPY's data, which callers append to.
type copySender struct {
	socket net.Conn
	data   []byte
}

func (s *copySender) flush() error {
	s.data[0] = 'd'
	binary.BigEndian.PutUint32(s.data[1:], uint32(len(s.data)-1))
	_, err := s.socket.Write(s.data)
	if s.data = s.data[:headerBytes]; err != nil {
		return errNotSent
	}
	return nil
}

// send ends the data, or else stops sending so that the server gives up.
func (s *copySender) send(produce func(*copySender) error) (err error) {
	defer func() {
		if half, ok := s.socket.(interface{ CloseWrite() error }); ok && err != nil {
			_ = half.CloseWrite()
		} else if err != nil {
			_ = s.socket.Close()
		}
	}()
	defer pushdown.Recover(&err)
	if err := produce(s); err != nil {
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	if _, err := s.socket.Write([]byte{'c', 0, 0, 0, 4}); err != nil { // CopyDone
		return errNotSent
	}
	return nil
}

// copyIn runs COPY FROM STDIN. It reads while it sends, so that a refused row
// ends the work at once and a trigger's notices cannot block it.
func (c *conn) copyIn(ctx context.Context, sql string, produce func(*copySender) error) error {
	request, err := (&pgproto3.Query{String: sql}).Encode(nil)
	if err != nil {
		return err
	}
	c.busy = true
	if _, err := c.socket.Write(request); err != nil {
		return lostError(err)
	}
	interrupt := func() { _ = c.socket.SetDeadline(time.Now()) }
	stop := context.AfterFunc(ctx, interrupt)
	sent := make(chan error, 1)
	go func() { sent <- (&copySender{c.socket, make([]byte, headerBytes, 2*copyPieceBytes)}).send(produce) }()
	if err = c.receive([]command{{}}); err != nil {
		interrupt()
	}
	if failure := <-sent; !stop() {
		return context.Cause(ctx)
	} else if failure != nil && !errors.Is(failure, errNotSent) {
		return failure
	}
	return err
}
