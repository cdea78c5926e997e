package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"flightgate/internal/trust"
)

// Access is how to get into a server. The zero value is anonymous.
type Access struct {
	User, Password, Token string
	// CA, Cert and Key are the paths of PEM files.
	CA, Cert, Key string
}

func (a Access) transportTo(address string) (host string, security credentials.TransportCredentials, err error) {
	if parsed, err := url.Parse(address); err == nil && parsed.User == nil && parsed.Port() != "" {
		host = net.JoinHostPort(parsed.Hostname(), parsed.Port())
		switch parsed.Scheme {
		case "grpc", "grpc+tcp":
			if a.CA != "" || a.Cert != "" {
				return "", nil, errors.New("--ca, --cert and --key need a server whose address starts with grpc+tls://")
			}
			return host, insecure.NewCredentials(), nil
		case "grpc+tls":
			security, err = a.overTLS()
			return host, security, err
		}
	}
	return "", nil, errors.New("the server's address must be grpc://HOST:PORT or grpc+tls://HOST:PORT")
}

func (a Access) overTLS() (credentials.TransportCredentials, error) {
	roots, err := trust.Roots("--ca", a.CA)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}
	if a.Cert != "" {
		pair, err := tls.LoadX509KeyPair(a.Cert, a.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot use --cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(config), nil
}

// bearer adds an authorization header, once it has one, to every call.
type bearer struct{ header string }

func (b *bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if b.header == "" {
		return nil, nil
	}
	return map[string]string{"authorization": b.header}, nil
}

func (*bearer) RequireTransportSecurity() bool { return false }
