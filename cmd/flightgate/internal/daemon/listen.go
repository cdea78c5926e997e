package daemon

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"flightgate/internal/config"
	"flightgate/internal/trust"
)

// CheckAddresses runs before anything listens.
func CheckAddresses(file config.File) error {
	mayBeOpen := file.Server.Insecure || file.Login.Authenticates()
	return errors.Join(checkAddress("--listen", file.Server.Listen, mayBeOpen), checkAddress("--http", file.Server.HTTP, mayBeOpen))
}

func checkAddress(flag, address string, mayBeOpen bool) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("%s takes HOST:PORT, not %q", flag, address)
	}
	if !mayBeOpen && !isLoopback(address) {
		return fmt.Errorf("%s %s is open to other machines, and the gateway has no authentication; "+
			"use 127.0.0.1, configure users, or add --insecure to let anyone who can connect read every table", flag, address)
	}
	return nil
}

// isExposed reports whether other machines can reach either port.
func isExposed(server config.Server) bool {
	return !isLoopback(server.Listen) || !isLoopback(server.HTTP)
}

// Risks lists what is allowed in a configuration, but probably not meant.
func Risks(file config.File) (found []string) {
	authenticates := file.Login.Authenticates()
	if isExposed(file.Server) && !authenticates {
		found = append(found, "there is no authentication, so anyone who can connect can read every table")
	}
	if isExposed(file.Server) && authenticates && file.Login.TLS == nil {
		found = append(found, `credentials and data travel in clear; add a "tls" section, unless a proxy in front encrypts them`)
	}
	return found
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // a malformed address has no host
	return trust.IsLoopback(host)
}

func listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use; stop what listens there or choose another port with %s",
			address, flag)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}
