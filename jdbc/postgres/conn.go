package postgres

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	readBufferBytes = 256 << 10
	oldestVersion   = 12
	// A cancel request is lost if it arrives between two statements, so it is
	// repeated.
	cancelTries    = 4
	cancelPatience = 500 * time.Millisecond
)

// conn is a connection that pgx has opened. Rows are then parsed in place from
// a large buffer, where pgx would read them eight kilobytes at a time.
type conn struct {
	database *database
	opened   *pgconn.PgConn // serves cancel requests alone
	socket   net.Conn
	in       *bufio.Reader
	version  int
	received int64 // bytes
	// busy says that the server has yet to finish with the last request.
	busy bool
	// unread is the rest of a message whose reading was interrupted.
	unread int
	// status is the transaction's when the server last finished.
	status byte
	// begun says that a transaction is open between requests, and mayExport that
	// the user may export its snapshot.
	begun, mayExport bool
	// check follows each read of that transaction.
	check command
}

func (d *database) Connect(ctx context.Context) (dialect.Conn, error) { return d.connect(ctx) }

func (d *database) connect(ctx context.Context) (*conn, error) {
	opened, err := pgconn.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, withTLSAdvice(d.connectError(ctx, err), err)
	}
	var taken *pgconn.HijackedConn
	if err = opened.SyncConn(ctx); err == nil {
		taken, err = opened.Hijack()
	}
	if err != nil {
		return nil, d.connectError(ctx, errors.Join(err, opened.Close(ctx)))
	}
	c := &conn{database: d, opened: opened, socket: taken.Conn, in: bufio.NewReaderSize(taken.Conn, readBufferBytes)}
	version, encoding := taken.ParameterStatuses["server_version"], taken.ParameterStatuses["server_encoding"]
	c.version, _ = strconv.Atoi(version[:len(version)-len(strings.TrimLeft(version, "0123456789"))])
	if c.version < oldestVersion {
		return nil, errors.Join(pushdown.Errorf(pushdown.Unimplemented,
			"the server runs PostgreSQL %s, and %d or later is needed", version, oldestVersion), c.Close())
	}
	d.encoding.Store(&encoding)
	return c, nil
}

// command is a statement and what to do with its result.
type command struct {
	sql string
	// Parameters travel as text. Types has an entry for those that the
	// statement might not use.
	parameters []string
	types      []uint32
	binary     bool
	// start, if set, is given the types of the columns before any row.
	start func(oids []uint32) error
	// row borrows the values of a row, with nil for NULL.
	row func(values [][]byte) error
	// refused, if set, replaces an error with which the server refuses it.
	refused error
	// count, if set, is given the number of rows that it changed.
	count *int64
}

func (m command) encode(request []byte) (_ []byte, err error) {
	bind := &pgproto3.Bind{}
	for _, parameter := range m.parameters {
		bind.Parameters = append(bind.Parameters, []byte(parameter))
	}
	if m.binary {
		bind.ResultFormatCodes = []int16{pgproto3.BinaryFormat}
	}
	messages := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: m.sql, ParameterOIDs: m.types}, bind}
	if m.start != nil {
		messages = append(messages, &pgproto3.Describe{ObjectType: 'P'})
	}
	for _, message := range append(messages, &pgproto3.Execute{}) {
		if request, err = message.Encode(request); err != nil {
			return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the statement is too large for PostgreSQL: %w", err)
		}
	}
	return request, nil
}

// run sends the commands in one round trip, and returns nil only if the server
// completed them all.
func (c *conn) run(ctx context.Context, commands ...command) (err error) {
	var request []byte
	for _, m := range commands {
		if request, err = m.encode(request); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.socket.SetReadDeadline(time.Now())
		_ = c.socket.SetWriteDeadline(time.Now().Add(cancelPatience)) // half a request would spoil the connection
	})
	defer func() {
		if !stop() {
			<-interrupted
			err = context.Cause(ctx)
		}
	}()
	c.busy = true
	if _, err := c.socket.Write(append(request, 'S', 0, 0, 0, 4)); err != nil { // Sync
		return lostError(err)
	}
	return c.receive(commands)
}

func (c *conn) receive(commands []command) (failure error) {
	var row pgproto3.DataRow
	for c.busy {
		kind, body, err := c.message()
		switch {
		case err != nil && failure != nil: // a fatal error, which says why
			return failure
		case err != nil:
			return lostError(err)
		case kind == 'E':
			failure = serverError(body)
			if len(commands) > 0 && commands[0].refused != nil && pushdown.CodeOf(failure) != pushdown.Unavailable {
				failure = commands[0].refused
			}
		case kind == 'Z':
			c.finish(body)
		case len(commands) == 0:
		case kind == 'D' && commands[0].row != nil:
			if err = row.Decode(body); err == nil {
				err = commands[0].row(row.Values)
			}
		case kind == 'T' && commands[0].start != nil:
			err = commands[0].describe(body)
		case kind == 'C':
			if count := commands[0].count; count != nil {
				*count = pgconn.NewCommandTag(strings.TrimSuffix(string(body), "\x00")).RowsAffected()
			}
			commands = commands[1:]
		}
		if err != nil {
			return err
		}
	}
	if failure == nil && len(commands) > 0 {
		return pushdown.Errorf(pushdown.DataLoss, "PostgreSQL left a statement unfinished")
	}
	return failure
}

func (m command) describe(body []byte) error {
	var description pgproto3.RowDescription
	if err := description.Decode(body); err != nil {
		return err
	}
	oids := make([]uint32, len(description.Fields))
	for i, field := range description.Fields {
		oids[i] = field.DataTypeOID
	}
	return m.start(oids)
}

// message returns the next message, whose body is valid until the one after.
func (c *conn) message() (kind byte, body []byte, err error) {
	header, err := c.in.Peek(5)
	if err != nil {
		return 0, nil, err
	}
	size := 1 + int(int32(binary.BigEndian.Uint32(header[1:])))
	var whole []byte
	switch {
	case size < len(header):
		return 0, nil, errors.New("a message has a negative length")
	case size > readBufferBytes:
		whole = make([]byte, size)
		var read int
		read, err = io.ReadFull(c.in, whole)
		c.unread = size - read
	default:
		if whole, err = c.in.Peek(size); err == nil {
			_, err = c.in.Discard(size)
		}
	}
	if err != nil {
		return 0, nil, err
	}
	c.received += int64(size)
	return whole[0], whole[5:], nil
}

func (c *conn) finish(ready []byte) {
	if c.busy, c.status = false, 0; len(ready) > 0 {
		c.status = ready[0]
	}
}

// settle stops a request that was abandoned, and skips the rest of its answer.
func (c *conn) settle() error {
	const patience = 50 * time.Millisecond // in which most answers end by themselves
	ctx, release := context.WithTimeout(context.Background(), dialect.RecoveryWait)
	defer release()
	defer func() { _ = c.socket.SetDeadline(time.Time{}) }()
	for {
		_ = c.socket.SetReadDeadline(time.Now().Add(patience))
		skipped, err := c.in.Discard(c.unread)
		for c.unread -= skipped; c.busy && err == nil; {
			var kind byte
			var body []byte
			if kind, body, err = c.message(); kind == 'Z' {
				c.finish(body)
			}
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		_ = c.opened.CancelRequest(ctx)
	}
}

// Close also stops a statement that is still running, which the server would
// otherwise notice only when it next sent a row.
func (c *conn) Close() error {
	_ = c.socket.SetDeadline(time.Now().Add(cancelPatience))
	_, _ = c.socket.Write([]byte{'X', 0, 0, 0, 4}) // Terminate
	for try := 0; c.busy && try < cancelTries; try++ {
		c.cancel()
	}
	_ = c.socket.Close() // nothing was written that could be lost
	return nil
}

// cancel asks the server to stop, and waits a little for it to hang up.
func (c *conn) cancel() {
	ctx, release := context.WithTimeout(context.Background(), cancelPatience)
	defer release()
	_ = c.opened.CancelRequest(ctx)
	deadline, _ := ctx.Deadline()
	_ = c.socket.SetDeadline(deadline)
	_, err := io.Copy(io.Discard, c.socket)
	c.busy = errors.Is(err, os.ErrDeadlineExceeded)
}
