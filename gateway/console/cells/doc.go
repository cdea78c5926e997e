// Package cells prints Arrow values exactly, in forms that SQL reads back. The
// console and the command line share it, so that they show the same text.
package cells
