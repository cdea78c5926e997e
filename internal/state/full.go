package state

import (
	"errors"
	"syscall"

	"flightgate/pushdown"
)

// noteFull, when deferred, turns a want of room into a refusal that a client may see.
func noteFull(err *error) {
	for _, cause := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		if errors.Is(*err, cause) {
			*err = pushdown.Errorf(pushdown.ResourceExhausted, "the server's state folder is full (%w); free some space on its disk, and try again", cause)
			return
		}
	}
}

// SpillFault explains a failure of a file in the spill folder, without the file's path.
func SpillFault(err error) error {
	noteFull(&err)
	if cause, ok := errors.AsType[syscall.Errno](err); ok && pushdown.CodeOf(err) == pushdown.Internal {
		return pushdown.Errorf(pushdown.ResourceExhausted, "cannot set rows aside in the server's state folder: %w", cause)
	}
	return err
}
