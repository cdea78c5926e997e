// Package decode turns the pages of one column chunk into vectors. [Pages] walks and
// decompresses them through a [Window] on the file, [Hybrid] decodes their levels and
// dictionary indexes, and [Values] their values.
//
// It decodes only what it is asked for and can skip the rest, which libraries that
// decode whole pages cannot. It trusts no length in the file, and gives up through
// package fault.
package decode
