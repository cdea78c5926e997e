package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A joint commit changes several tables. The first by name is its leader, and the answer
// to the leader's "prepare" decides for all. The "prepare" of each follower names the
// leader's, and the leader's "commit" holds the followers' own, which count from then on.
//
// No one follows or erases that entry before each follower has its copy. Locks are
// taken in the order of the tables' names.

// link names the "prepare" of the same writer in another table.
type link struct {
	// Table is relative to this table's folder, so that a copy of the source stays whole.
	Table  route `json:"table"`
	Number int64 `json:"number"`
}

// follower is a link with the answer to its entry.
type follower struct {
	link
	Commit entry `json:"commit"`
}

// route leads up from a folder, and then down.
type route struct {
	Up   int  `json:"up"`
	Down Name `json:"down"`
}

func (j Journal) linkTo(other Journal, number int64) link {
	up, down := strings.Split(j.folder, "/"), strings.Split(other.folder, "/")
	for len(up) > 1 && len(down) > 1 && up[0] == down[0] {
		up, down = up[1:], down[1:]
	}
	return link{route{len(up), Name(path.Join(down...))}, number}
}

// follow returns false if the store, as that of one table does, ends short of the other.
func (j Journal) follow(to link) (Journal, bool) {
	folder := path.Join(j.folder, strings.Repeat("../", min(max(to.Table.Up, 0), TableDepth+1)), string(to.Table.Down))
	return At(j.store, folder), fs.ValidPath(strings.ToValidUTF8(folder, "?")) && folder != storage.Root
}

// entryBy returns an entry if it is there and is a writer's, or else the zero value.
func (j Journal) entryBy(ctx context.Context, writer string, number int64) (head, error) {
	found, err := j.read(ctx, number)
	if errors.Is(err, errErased) || err == nil && found.Writer != writer {
		return head{}, nil
	}
	return found, err
}

// decided returns the commit that a follower's leader has made for it, or else the entry itself.
func (j Journal) decided(ctx context.Context, at head) (entry, error) {
	if at.Leader == nil {
		return at.entry, nil
	}
	leader, reachable := j.follow(*at.Leader)
	if !reachable {
		return at.entry, nil
	}
	answer, err := leader.entryBy(ctx, at.Writer, at.Leader.Number+1)
	for _, each := range answer.Followers {
		if other, _ := leader.follow(each.link); other.folder == j.folder && each.Number == at.number {
			return each.Commit, nil
		}
	}
	return at.entry, err
}

// answerFollower gives a follower the answer of its leader. Its writer is dead.
func (j Journal) answerFollower(ctx context.Context, begun head) (head, error) {
	leader, reachable := j.follow(*begun.Leader)
	if !reachable {
		return head{}, errOutOfReach
	}
	if !j.store.Local() { // where the writer may be alive after all, and must lose
		led, err := leader.entryBy(ctx, begun.Writer, begun.Leader.Number)
		if err == nil && led.Step == prepared {
			_, err = leader.answerIfDead(ctx, led)
		}
		if err != nil {
			return head{}, err
		}
	}
	answer, err := j.decided(ctx, begun)
	if err == nil {
		err = j.store.Sync(ctx, leader.own()) // its writer may have died before this
	}
	switch {
	case err != nil:
		return head{}, err
	case answer.Step == committed:
		return j.publish(ctx, begun, answer)
	}
	return j.abort(ctx, begun)
}

var errOutOfReach = pushdown.Errorf(pushdown.FailedPrecondition, "a transaction on it and on tables outside this source was interrupted; "+
	"start a writable gateway on the folder that holds them all")

// tellFollowers sees to it that each follower of a commit has its copy.
func (j Journal) tellFollowers(ctx context.Context, at head) error {
	for _, each := range at.Followers {
		other, reachable := j.follow(each.link)
		if !reachable {
			return j.outOfReach(ctx, at.Writer)
		}
		if err := other.tell(ctx, each); err != nil {
			return err
		}
	}
	return nil
}

// outOfReach waits for a writer that can still tell its followers itself.
func (j Journal) outOfReach(ctx context.Context, writer string) error {
	release, dead, err := j.store.Seize(ctx, j.marker(writer))
	if err != nil || !dead {
		return cmp.Or(err, errBusy)
	}
	release()
	if left, err := j.has(ctx, j.marker(writer)); err != nil || !left {
		return err
	}
	return errOutOfReach
}

func (j Journal) tell(ctx context.Context, own follower) error {
	begun, err := j.entryBy(ctx, own.Commit.Writer, own.Number)
	if err != nil || begun.Step != prepared {
		return err
	}
	unlock, err := j.lock(ctx, recoverPatience) // which keeps the journal from being erased
	if err != nil {
		return err
	}
	defer unlock()
	if holds, err := j.holds(ctx, begun); err != nil || !holds {
		return err
	}
	if told, err := j.has(ctx, j.entryPath(own.Number+1)); err != nil || told {
		return errors.Join(err, j.store.Sync(ctx, j.own()))
	}
	if err := j.store.MakeFolder(ctx, j.staging()); err != nil {
		return err
	}
	_, err = j.publish(ctx, begun, own.Commit)
	return err
}
