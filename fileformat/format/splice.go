package format

import "io"

// Splicer is an [Encoding] whose files can take over columns of old ones as they are
// stored. It counts columns as its target's fields.
type Splicer interface {
	// Only returns an encoding of some columns, in ascending order. Its units are for
	// [Original.Complete].
	Only(columns []int) Encoding
	// ReadOriginal describes an old file, which must stay open until its units are added.
	ReadOriginal(file io.ReaderAt, size int64) (Original, error)
}

// Original is an old file. It is safe for concurrent use.
type Original interface {
	// Copies reports whether the bytes of a column in a unit, and their statistics, would
	// mean the same in a new file.
	Copies(unit, column int) bool
	// Complete returns a unit with the columns of fresh, which is nil or has as many rows,
	// and all others as they are stored.
	Complete(unit int, fresh EncodedUnit) (EncodedUnit, error)
}
