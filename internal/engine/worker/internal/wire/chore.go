package wire

import (
	"errors"
	"io"
	"os"
	"syscall"

	"flightgate/pushdown"
)

// errAbandoned says that the worker wants no more of a scan.
var errAbandoned = errors.New("the scan was abandoned")

// Outcome answers a chore.
type Outcome struct {
	Report    pushdown.Report
	Abandoned bool
}

// recipe lets gob send a value of any registered type.
type recipe struct{ Value any }

// Delegate has the receiver do a chore in place of a batch, and waits for its report.
func (s *Sender) Delegate(chore pushdown.Chore) (pushdown.Report, error) {
	s.frame = append(s.frame[:0], delegated, 0, 0)
	var outcome Outcome
	err := s.put()
	if err == nil {
		s.lane.wire.attached = chore.File
		err = s.lane.Send(recipe{chore.Recipe})
		s.lane.wire.attached = nil
	}
	if err == nil {
		err = s.awaitMark()
	}
	if err == nil {
		err = s.lane.Receive(&outcome)
	}
	if err == nil && outcome.Abandoned {
		err = errAbandoned
	}
	return outcome.Report, err
}

func (r *Receiver) chore() (*pushdown.Chore, error) {
	var sent recipe
	if err := r.Lane.Receive(&sent); err != nil {
		return nil, err
	}
	file := r.Lane.wire.attached
	if r.Lane.wire.attached = nil; file == nil {
		return nil, syscall.EMFILE // for which the system drops a descriptor
	}
	return &pushdown.Chore{File: file, Recipe: sent.Value}, nil
}

// carrier is a socket whose next write, or last read, may have a file attached.
// Only the server attaches one, and only a worker's reads take it.
type carrier struct {
	socket   *os.File
	raw      syscall.RawConn
	rights   []byte
	attached *os.File
}

func (c *carrier) Write(bytes []byte) (n int, err error) {
	if file := c.attached; file != nil {
		c.attached = nil
		rights := syscall.UnixRights(int(file.Fd()))
		failure := c.raw.Write(func(fd uintptr) bool {
			for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
				n, err = syscall.SendmsgN(int(fd), bytes, rights, nil, 0)
			}
			return !errors.Is(err, syscall.EAGAIN)
		})
		if err = errors.Join(failure, err); err != nil || n == len(bytes) {
			return n, err
		}
	}
	rest, err := c.socket.Write(bytes[n:])
	return n + rest, err
}

func (c *carrier) Read(bytes []byte) (n int, err error) {
	if c.rights == nil {
		return c.socket.Read(bytes)
	}
	var length int
	failure := c.raw.Read(func(fd uintptr) bool {
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			n, length, _, _, err = syscall.Recvmsg(int(fd), bytes, c.rights, 0)
		}
		return true
	})
	if err = errors.Join(failure, err); err != nil {
		return 0, err
	} else if n == 0 {
		return 0, io.EOF
	}
	if fd, ok := descriptorIn(c.rights[:length]); ok {
		c.attached = os.NewFile(uintptr(fd), "file")
	}
	return n, nil
}

func descriptorIn(rights []byte) (fd int, ok bool) {
	messages, _ := syscall.ParseSocketControlMessage(rights)
	if len(messages) != 1 {
		return 0, false
	}
	fds, _ := syscall.ParseUnixRights(&messages[0])
	if len(fds) != 1 {
		return 0, false
	}
	return fds[0], true
}
