// Package project gives each project a default state folder of its own, and
// finds that folder again at each start.
//
// The folders lie under projects/ in the user's root, and each records how its
// project has been started. The root itself may hold state that names no
// project; that goes to whoever serves the data that it speaks of.
package project
