package postgres

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// askForPassword plays a server, with TLS or without, and returns what it is given.
func askForPassword(socket net.Conn, secure *tls.Config) string {
	defer func() { _ = socket.Close() }()
	backend := pgproto3.NewBackend(socket, socket)
	message, err := backend.ReceiveStartupMessage()
	if _, wantsTLS := message.(*pgproto3.SSLRequest); wantsTLS && secure == nil {
		_, _ = io.WriteString(socket, "N")
		return ""
	} else if wantsTLS {
		_, _ = io.WriteString(socket, "S")
		return askForPassword(tls.Server(socket, secure), nil)
	} else if err != nil {
		return ""
	}
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	_ = backend.Flush()
	reply, _ := backend.Receive()
	if password, ok := reply.(*pgproto3.PasswordMessage); ok {
		return password.Password
	}
	return ""
}

func TestPasswordGoesOnlyToATrustedHost(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	certified.Close()
	home := t.TempDir()
	authority, services := filepath.Join(home, "ca.pem"), filepath.Join(home, ".pg_service.conf")
	for path, content := range map[string][]byte{
		authority: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}),
		services:  []byte("[lax]\nsslmode=prefer\n[silent]\ndbname=shop\n"),
	} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		address, environment string
		hasTLS, isSent       bool
	}{
		{address: "example.com"},
		{address: "example.com", hasTLS: true},
		{address: "192.0.2.1", hasTLS: true},
		{address: "localhost.example.com"},
		{address: "example.com,example.org"},
		{address: "localhost/?host=example.com"},
		{address: "example.com/?service=silent"},
		{address: "example.com/?application_name=sslmode%3Ddisable"},
		{address: "example.org/?sslrootcert=" + authority, hasTLS: true},
		{address: "example.com/?sslrootcert=" + authority, hasTLS: true, isSent: true},
		{address: "example.com/?sslmode=require", hasTLS: true, isSent: true},
		{address: "example.com/?sslmode=prefer", isSent: true},
		{address: "example.com/?sslmode=disable", isSent: true},
		{address: "example.com/?service=lax", isSent: true},
		{address: "example.com", environment: "prefer", isSent: true},
		{address: "localhost", isSent: true},
		{address: "127.0.0.1", hasTLS: true, isSent: true},
		{address: "[::1]", isSent: true},
		{address: "/shop?host=" + home, isSent: true},
	} {
		t.Setenv("HOME", home)
		t.Setenv("PGSSLMODE", c.environment)
		config, err := parseURL("postgres://ann:secret@" + c.address)
		if err != nil {
			t.Fatal(c.address, err)
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		var server sync.WaitGroup
		var given string
		server.Go(func() {
			for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
				given += askForPassword(socket, map[bool]*tls.Config{true: certified.TLS}[c.hasTLS])
			}
		})
		config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
		config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", listener.Addr().String())
		}
		_, err = (&database{config: config}).connect(t.Context())
		_ = listener.Close()
		server.Wait()
		if advises := strings.Contains(err.Error(), "sslrootcert=FILE"); strings.Contains(given, "secret") != c.isSent || !c.isSent && !advises {
			t.Errorf("%+v: the server was given %q; %v", c, given, err)
		}
	}
}
