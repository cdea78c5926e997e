package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// Note is a message of the link itself, which needs no answer.
type Note byte

// The notes.
const (
	newLane Note = iota
	Cancel       // ends the request with the note's number
	Trim         // asks the worker to return freed memory to the system
)

const (
	noteBytes = 9
	// noteWait ends a write to a peer that no longer reads.
	noteWait = time.Second
	// idleLanes is how many are kept after a burst. Each holds a thread of the worker's.
	idleLanes = 64
)

// Link is one side of the connection.
type Link struct {
	conn *net.UnixConn
	// blocks is for a worker, whose readers are DuckDB's threads. Go's poller would
	// wake a second thread to wake each.
	blocks bool

	mu     sync.Mutex
	idle   []*Lane
	closed bool
}

// Pair returns the two ends of a socket.
func Pair() (own, peers *os.File, err error) {
	ends, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "link"), os.NewFile(uintptr(ends[1]), "link"), nil
}

func socketPair() (ends [2]int, err error) {
	syscall.ForkLock.RLock() // no other worker may inherit them
	defer syscall.ForkLock.RUnlock()
	if ends, err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0); err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, err
}

// NewLink takes over one end of a [Pair].
func NewLink(end *os.File, inWorker bool) (*Link, error) {
	conn, err := net.FileConn(end)
	if err = errors.Join(err, end.Close()); err != nil {
		return nil, err
	}
	return &Link{conn: conn.(*net.UnixConn), blocks: inWorker}, nil
}

// Tell sends a note.
func (l *Link) Tell(note Note, number uint64) error { return l.send(note, number, nil) }

func (l *Link) send(note Note, number uint64, rights []byte) error {
	if err := l.conn.SetWriteDeadline(time.Now().Add(noteWait)); err != nil {
		return err
	}
	_, _, err := l.conn.WriteMsgUnix(binary.LittleEndian.AppendUint64([]byte{byte(note)}, number), rights, nil)
	return err
}

// Listen serves each lane that the peer opens, on a goroutine of its own, until the link ends.
func (l *Link) Listen(serve func(*Lane), hear func(Note, uint64)) error {
	message, rights := make([]byte, noteBytes), make([]byte, syscall.CmsgSpace(4))
	for {
		n, attached, _, _, err := l.conn.ReadMsgUnix(message, rights)
		if err == nil {
			_, err = io.ReadFull(l.conn, message[n:])
		}
		if err != nil {
			return err
		}
		if note := Note(message[0]); note != newLane {
			hear(note, binary.LittleEndian.Uint64(message[1:]))
			continue
		}
		fd, ok := descriptorIn(rights[:attached])
		if !ok {
			return syscall.EMFILE // for which the system drops a descriptor
		}
		lane, err := l.laneOn(fd)
		if err != nil {
			return err
		}
		go func() {
			defer lane.Close()
			serve(lane)
		}()
	}
}

// Dial returns a lane, which the caller keeps or closes.
func (l *Link) Dial() (*Lane, error) {
	l.mu.Lock()
	if last := len(l.idle) - 1; last >= 0 {
		defer l.mu.Unlock()
		lane := l.idle[last]
		l.idle = l.idle[:last]
		return lane, nil
	}
	l.mu.Unlock()
	ends, err := socketPair()
	if err != nil {
		return nil, err
	}
	err = l.send(newLane, 0, syscall.UnixRights(ends[1]))
	if _ = syscall.Close(ends[1]); err != nil {
		_ = syscall.Close(ends[0])
		return nil, err
	}
	return l.laneOn(ends[0])
}

// Keep takes back a lane whose conversation is complete.
func (l *Link) Keep(lane *Lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || len(l.idle) >= idleLanes {
		lane.Close()
	} else {
		l.idle = append(l.idle, lane)
	}
}

// Close ends the link and its idle lanes.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lane := range l.idle {
		lane.Close()
	}
	l.idle, l.closed = nil, true
	_ = l.conn.Close()
}
