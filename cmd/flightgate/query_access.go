package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"golang.org/x/term"

	"flightgate/cmd/flightgate/internal/client"
)

// accessFlags say how "query" gets into a server.
type accessFlags struct {
	User      string `xor:"login" placeholder:"NAME" help:"Log in as this user. The password is in FLIGHTGATE_PASSWORD, or is asked for."`
	Token     string `xor:"login" placeholder:"TOKEN" help:"An API or OIDC token. Other users can see arguments, so prefer FLIGHTGATE_TOKEN or --token-file."`
	TokenFile string `xor:"login" placeholder:"FILE" help:"Read the token from this file."`
	CA        string `name:"ca" placeholder:"FILE" help:"Trust these PEM certificates in place of the system's."`
	Cert      string `and:"certificate" placeholder:"FILE" help:"Show this client certificate."`
	Key       string `and:"certificate" placeholder:"FILE" help:"The client certificate's private key."`
}

func (f accessFlags) read(ctx context.Context, c console, address string) (access client.Access, err error) {
	access = client.Access{User: f.User, CA: f.CA, Cert: f.Cert, Key: f.Key}
	if f.User != "" {
		access.Password, err = f.password(ctx, c)
	} else {
		access.Token, err = f.token()
	}
	if err == nil && access.User+access.Token != "" && isOverheard(address) {
		c.notef("Warning: the credentials travel unencrypted; use grpc+tls://\n")
	}
	return access, err
}

func isOverheard(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme != "grpc+tls" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

func (f accessFlags) token() (string, error) {
	token := cmp.Or(f.Token, os.Getenv("FLIGHTGATE_TOKEN"))
	if f.TokenFile != "" {
		content, err := os.ReadFile(f.TokenFile)
		if err != nil { // without the path, which may be the token itself
			return "", fmt.Errorf("cannot read --token-file: %w", errors.Unwrap(err))
		}
		if token = strings.TrimSpace(string(content)); token == "" {
			return "", errors.New("--token-file names an empty file")
		}
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("the token must be one line of printable ASCII")
	}
	return token, nil
}

// password asks on the terminal itself, since standard input may hold the SQL.
func (f accessFlags) password(ctx context.Context, c console) (string, error) {
	if password := os.Getenv("FLIGHTGATE_PASSWORD"); password != "" {
		return password, nil
	}
	errNoTerminal := errors.New("--user needs a password, and there is no terminal to ask on; set FLIGHTGATE_PASSWORD")
	terminal, _ := c.in.(*os.File)
	if !isTerminal(c.in) {
		var err error
		if terminal, err = os.Open("/dev/tty"); err != nil {
			return "", errNoTerminal
		}
		defer func() { _ = terminal.Close() }()
	}
	descriptor := int(terminal.Fd())
	echoing, err := term.GetState(descriptor)
	if err != nil || !isTerminal(c.err) {
		return "", errNoTerminal
	}
	defer func() { _ = term.Restore(descriptor, echoing) }() // for Ctrl-C, which leaves the read unfinished
	ctx, stop := untilSignal(ctx)
	defer stop()
	c.notef("Password for %s: ", f.User)
	defer c.notef("\n")
	return awaitLine(ctx, func() (string, error) {
		typed, err := term.ReadPassword(descriptor)
		return string(typed), err
	})
}
