package follow

import (
	"errors"
	"fmt"
	"sync"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// excused gathers what on_data_loss lets happen during one call of a stream.
type excused struct {
	mu     sync.Mutex
	losses []pushdown.Loss
	// reported stand for the versions of unreadable files, which are reported once.
	reported []seenFile
}

func (s *stream) excuse(loss pushdown.Loss, reported ...seenFile) {
	s.excused.mu.Lock()
	defer s.excused.mu.Unlock()
	s.excused.losses, s.excused.reported = append(s.excused.losses, loss), append(s.excused.reported, reported...)
}

// report comes before the log's entry: a crash in between then hides no loss.
func (s *stream) report() error {
	if len(s.excused.losses) == 0 {
		return nil
	}
	return s.options.OnLoss(s.excused.losses)
}

func skipped(file string, cause error) pushdown.Loss {
	return pushdown.Loss{Of: fmt.Sprintf("%x", keyOf(file)), To: 1, Reason: cause.Error()}
}

func versionName(file storage.Object) string { return file.Path + "\x00" + file.Version }

// lost is the error for a file whose rows cannot be had, unless they may be skipped.
func (s *stream) lost(file storage.Object, cause error, remedy pushdown.Public, reported ...seenFile) error {
	if !s.options.SkipLost {
		return pushdown.Errorf(pushdown.DataLoss, "%w; %s. With on_data_loss = 'skip' the stream goes on without its rows", cause, remedy)
	}
	s.excuse(skipped(versionName(file), cause), reported...)
	return nil
}

// unreadable is lost for a new file, which is still read if it is mended.
func (s *stream) unreadable(file storage.Object, cause error, remedy pushdown.Public) error {
	key := keyOf(versionName(file))
	if _, reported := s.seen[key]; reported {
		return nil
	}
	return s.lost(file, cause, remedy, seenFile{key, identity{Size: -1}})
}

// novelty says whether files that repeat rows also hold rows that were never read.
type novelty int

const (
	maybeNew novelty = iota
	nothingNew
	surelyNew
	// otherRows are not known to be new, but they are not just those that were read.
	otherRows
)

// passesOver is false for a partial match, which may be chance and is no ground to drop a file.
func (s *stream) passesOver(rows novelty) bool { return !s.options.Repeat && rows != otherRows }

// rewritten is the error for files that hold rows which the stream had found
// elsewhere. Without one, they are to be passed over or read. It never advises a way
// out that may lose rows.
func (s *stream) rewritten(cause error, rows novelty, files ...string) error {
	const repeat = "To lose no row, go on with on_data_loss = 'repeat', which gives some rows twice"
	switch {
	case s.options.SkipLost && !s.passesOver(rows):
		s.excuse(pushdown.Loss{Reason: cause.Error() + "; rows may have come twice"})
	case s.options.SkipLost:
		for _, file := range files {
			s.excuse(skipped(file, errors.New(cause.Error()+"; it was passed over, with any new rows in it")))
		}
	case rows == nothingNew:
		return pushdown.Errorf(pushdown.DataLoss, "%w. It has exactly their rows, which were delivered, so pass over it with on_data_loss = 'skip' "+
			"if it replaces them. If they were meant to come again, use 'repeat'", cause)
	case rows == otherRows:
		return pushdown.Errorf(pushdown.DataLoss, "%w. Its rows are not just those that were delivered. "+repeat, cause)
	case rows == surelyNew:
		return pushdown.Errorf(pushdown.DataLoss, "%w. Some of the rows have not been delivered. "+repeat, cause)
	default:
		return pushdown.Errorf(pushdown.DataLoss, "%w. "+repeat+". on_data_loss = 'skip' repeats none, but loses any that are new", cause)
	}
	return nil
}

// repeated is the error for a file that was found to be a rewrite too late.
func (s *stream) repeated(file string) error {
	cause := dataLoss("file %q was taken as new, but holds rows of files that have since gone, "+
		"as after a compaction by another tool, so those rows come twice", file)
	if !s.options.SkipLost {
		return dataLoss("%w; accept that with on_data_loss = 'repeat', and remove them where they were delivered", cause)
	}
	s.excuse(pushdown.Loss{Reason: cause.Error()})
	return nil
}

func dataLoss(format string, args ...any) error {
	return pushdown.Errorf(pushdown.DataLoss, format, args...)
}
