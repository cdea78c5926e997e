package session

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

// A token is one of these prefixes and a random id.
const (
	blankPrefix = "fg0-" // the session has set nothing
	savedPrefix = "fg1-" // a server holds settings for it
	idBytes     = 16
)

func newID() string {
	var id [idBytes]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// IsToken reports whether text has the form of a session's token.
func IsToken(text string) bool {
	return len(text) == len(blankPrefix)+2*idBytes &&
		(strings.HasPrefix(text, blankPrefix) || strings.HasPrefix(text, savedPrefix))
}
