package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"flightgate/cmd/flightgate/internal/client"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/trust"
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

func (f accessFlags) read(ctx context.Context, c terminal.Console, address string) (access client.Access, err error) {
	access = client.Access{User: f.User, CA: f.CA, Cert: f.Cert, Key: f.Key}
	if f.User != "" {
		access.Password, err = f.password(ctx, c)
	} else {
		access.Token, err = f.token()
	}
	if err == nil && access.User+access.Token != "" && isOverheard(address) {
		c.Notef("Warning: the credentials travel unencrypted; use grpc+tls://\n")
	}
	return access, err
}

func isOverheard(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme != "grpc+tls" && !trust.IsLoopback(u.Hostname())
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
func (f accessFlags) password(ctx context.Context, c terminal.Console) (string, error) {
	if password := os.Getenv("FLIGHTGATE_PASSWORD"); password != "" {
		return password, nil
	}
	tty, _ := c.In.(*os.File)
	if !output.IsTerminal(c.In) {
		tty, _ = os.Open("/dev/tty") // nil is no terminal
		defer func() { _ = tty.Close() }()
	}
	if !output.IsTerminal(tty) || !output.IsTerminal(c.Err) {
		return "", errors.New("--user needs a password, and there is no terminal to ask on; set FLIGHTGATE_PASSWORD")
	}
	return c.ReadPassword(ctx, tty, "Password for "+f.User+": ")
}
