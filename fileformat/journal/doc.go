// Package journal makes changes to a folder of files atomic.
//
// A writer stages its files, publishes a "prepare" entry, moves the files into
// place, publishes a "commit" entry, and deletes what they replace. Anyone may
// answer a dead writer's "prepare" with "abort". The last entry alone says
// which files a reader must pass over, because no writer prepares before the
// previous one's deletions are done. Entries are numbered from 1 without gaps,
// and each is created only if absent, so one writer wins each number.
//
// One commit can span several folders (joint.go), and an [Instant] reads several as
// they were at one time.
package journal
