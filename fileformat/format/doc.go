// Package format says what a file format implements, and holds what all formats
// share: constant and nested columns, and the merging of schemas.
//
// A [Format] is recognised by its extensions or its first bytes. Its [Driver]
// binds a table's options and a sample of its files to a [Layout], and the
// layout opens each file for a [Request]. That is all that a format needs. Four
// further interfaces are optional:
//
//   - [Indexed]: each file has a [Footer] with its schema and its units, such as
//     row groups, whose bounds let a scan skip them or answer from them.
//   - [Learner]: the columns come from a sample of rows, and widen beyond it.
//   - [Appendable]: files may be seen while they are still being written.
//   - [Encoder]: tables of the format can be written.
//
// A new format is one package, and one entry in package formats.
//
// A format knows nothing of folders, partitions, caches or storage: it gets
// each file as a [File], and closes whatever it opens. Layouts and footers are
// immutable and shared between queries. Reading stops when the context given to
// [Layout.Open] ends, and the caller owns and releases each batch.
package format
