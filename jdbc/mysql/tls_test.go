package mysql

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
	"testing"

	gomysql "github.com/go-sql-driver/mysql"
)

// awaitLogin plays a server, with TLS or without, and returns what it is sent.
func awaitLogin(socket net.Conn, secure *tls.Config) string {
	defer func() { _ = socket.Close() }()
	const tlsRequestBytes = 36
	capabilities := "\x00\x82"
	if secure != nil {
		capabilities = "\x00\x8a"
	}
	greeting := "\x0a8.0.0\x00\x01\x00\x00\x0012345678\x00" + capabilities +
		"\x2d\x02\x00\x08\x00\x15" + strings.Repeat("\x00", 10) + "123456789012\x00mysql_native_password\x00"
	_, _ = socket.Write(append([]byte{byte(len(greeting)), 0, 0, 0}, greeting...))
	if secure != nil {
		_, _ = io.CopyN(io.Discard, socket, tlsRequestBytes)
		socket = tls.Server(socket, secure)
	}
	login := make([]byte, 1024)
	n, _ := socket.Read(login)
	return string(login[:n])
}

func TestLoginGoesOnlyToATrustedHost(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	certified.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	for _, c := range []struct {
		address        string
		hasTLS, isSent bool
	}{
		{address: "example.com"},
		{address: "example.com", hasTLS: true},
		{address: "example.org?ssl-ca=" + authority, hasTLS: true},
		{address: "example.com?ssl-ca=" + authority, hasTLS: true, isSent: true},
		{address: "example.com?ssl-mode=required", hasTLS: true, isSent: true},
		{address: "example.com?ssl-mode=disabled", isSent: true},
		{address: "localhost", isSent: true},
		{address: "127.0.0.1", hasTLS: true, isSent: true},
	} {
		config, _, err := parseURL("mysql://annabel:secret@" + c.address)
		if err != nil {
			t.Fatal(c.address, err)
		}
		config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", listener.Addr().String())
		}
		connector, err := gomysql.NewConnector(config)
		if err != nil {
			t.Fatal(err)
		}
		sent := make(chan string)
		go func() {
			if socket, err := listener.Accept(); err == nil {
				sent <- awaitLogin(socket, map[bool]*tls.Config{true: certified.TLS}[c.hasTLS])
			}
		}()
		_, err = (&server{connector: connector}).Connect(t.Context())
		if login := <-sent; strings.Contains(login, "annabel") != c.isSent || strings.Contains(err.Error(), "ssl-ca=FILE") == c.isSent {
			t.Errorf("%+v: the server was sent %q; %v", c, login, err)
		}
	}
}
