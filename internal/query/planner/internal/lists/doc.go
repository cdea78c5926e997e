// Package lists gives filters with long lists of constants, or long ORs, the forms in which
// sources and executors take time in step with their length.
package lists
