// Package formats registers the file formats, and finds one by a name or by a
// file's first bytes. It is the only package that names them all.
package formats
