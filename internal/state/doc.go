// Package state keeps what a server stores outside its sources:
//
//	key          seals tickets and prepared statements
//	manifests/   endpoints too large for their tickets
//	views/       a file for each lasting view
//	streams/     a folder for each stream's definition and logs
//	findings/    what queries have learned of each source's tables beyond their samples
//	sessions     which sessions have set something, as a [Roster]
//	transactions how far each client's transaction has come, as a [Register]
//	logins/      the last login of each OIDC user who has a stream
//	mailboxes/   notes between replicas, which keep each other's leases
//	starts/      in a default folder, how its project has been started
//	spill/       a folder for each running process's temporary files
//
// Any number of processes may share a [Folder]. But for the roster and the register, a file names its
// format's version, and appears or is replaced whole or not at all; only a [Log] grows.
package state
