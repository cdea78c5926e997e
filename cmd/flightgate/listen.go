package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

const (
	defaultListen = "127.0.0.1:32010"
	defaultHTTP   = "127.0.0.1:32011"
)

// serverFlags are shared by the commands that listen.
type serverFlags struct {
	Listen   string `default:"${listen}" help:"Address for Flight SQL. Port 0 picks a free one."`
	HTTP     string `default:"${http}" name:"http" help:"Address for HTTP."`
	State    string `type:"path" placeholder:"DIR" help:"Folder for the ticket key and spilled rows."`
	Insecure bool   `help:"Allow addresses that other machines can reach, though there is no authentication."`
}

// check runs before anything listens.
func (f serverFlags) check() error {
	return errors.Join(f.checkAddress("--listen", f.Listen), f.checkAddress("--http", f.HTTP))
}

func (f serverFlags) checkAddress(flag, address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s takes HOST:PORT, not %q", flag, address)
	}
	if !f.Insecure && !isLoopback(host) {
		return fmt.Errorf("%s %s is open to other machines, and the gateway has no authentication; "+
			"use 127.0.0.1, or add --insecure to let anyone who can connect read every table", flag, address)
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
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
