package trust

import (
	"net"
	"strings"
)

// IsLoopback reports whether a host, as written, is this machine. Any other name
// is taken to be remote, whatever it resolves to.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
