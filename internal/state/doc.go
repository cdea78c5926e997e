// Package state keeps what a server stores outside its sources:
//
//	key          seals tickets and prepared statements
//	manifests/   endpoints too large for their tickets
//	spill/       a folder for each running process's temporary files
//
// Any number of processes may share a [Folder]. A file names its format's
// version, appears whole or not at all, and never changes afterwards.
package state
