package wire

import (
	"bufio"
	"encoding/gob"
	"os"
	"syscall"
)

// Lane carries one conversation at a time.
type Lane struct {
	wire    *carrier
	in      *bufio.Reader
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
}

func (l *Link) laneOn(fd int) (*Lane, error) {
	if err := syscall.SetNonblock(fd, !l.blocks); err != nil {
		_ = syscall.Close(fd)
		return nil, err
	}
	wire := &carrier{socket: os.NewFile(uintptr(fd), "lane")}
	wire.raw, _ = wire.socket.SyscallConn() // which fails only without a file
	if l.blocks {
		wire.rights = make([]byte, syscall.CmsgSpace(4))
	}
	in, out := bufio.NewReaderSize(wire, 16<<10), bufio.NewWriterSize(wire, 16<<10)
	return &Lane{wire, in, out, gob.NewDecoder(in), gob.NewEncoder(out)}, nil
}

// Send writes a message, and all that waited before it.
func (l *Lane) Send(message any) error {
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	return l.out.Flush()
}

// Receive reads a message into a zero value.
func (l *Lane) Receive(message any) error { return l.decoder.Decode(message) }

// Interrupt fails a read that is under way, and the peer's later writes.
func (l *Lane) Interrupt() {
	_ = l.wire.raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) })
}

// Close abandons the conversation.
func (l *Lane) Close() {
	_ = l.wire.socket.Close()
	if l.wire.attached != nil { // read ahead, for a chore that was never reached
		_ = l.wire.attached.Close()
	}
}
