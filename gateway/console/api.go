package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"strconv"
	"time"

	"flightgate/internal/app"
	"flightgate/internal/auth"
	"flightgate/internal/query/result"
	"flightgate/internal/session"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

const (
	// maxBodyBytes leaves a statement of the default sql_length room for JSON's escapes.
	maxBodyBytes = 2 << 20
	// transferTimeout bounds how long a stalled browser holds a request or its result.
	transferTimeout = time.Minute
)

// sqlRequest is the body of POST /api/sql.
type sqlRequest struct {
	SQL     string `json:"sql"`
	Session string `json:"session"`
	MaxRows int    `json:"max_rows"`
}

func readSQLRequest(w http.ResponseWriter, r *http.Request) (request sqlRequest, err error) {
	// No form can send this type, which stops browsers too old to name their origin.
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return request, pushdown.Errorf(pushdown.InvalidArgument, "the body must have the Content-Type application/json")
	}
	// The server lifts the deadline at the body's end, and from then on notices a caller that leaves.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request, pushdown.Errorf(pushdown.InvalidArgument, "the request is larger than %d MiB; send a shorter statement", maxBodyBytes>>20)
	}
	if err != nil || json.Unmarshal(body, &request) != nil {
		return request, pushdown.Errorf(pushdown.InvalidArgument, `the body must be JSON such as {"sql": "SELECT 1"}`)
	}
	if request.MaxRows < 0 || request.MaxRows > mostRows {
		return request, pushdown.Errorf(pushdown.InvalidArgument, "max_rows must be from 1 to %d; use a Flight SQL client for more", mostRows)
	}
	return request, nil
}

// serveSQL sends nothing until the statement has ended, so a failure comes without rows.
func (s *Server) serveSQL(w http.ResponseWriter, r *http.Request, who auth.Principal) {
	request, err := readSQLRequest(w, r)
	if err != nil {
		writeFailure(w, err)
		return
	}
	caller := session.Client{Principal: who, Token: request.Session}
	// SET is refused without a session. BEGIN still is, since a caller that ignored the new one would commit its writes.
	if !session.IsToken(caller.Token) && !statement.IsBegin(request.SQL) {
		caller.Token = s.app.Open(caller, nil).Token()
	}
	client, rows := s.app.Open(caller, nil), newGrid(cmp.Or(request.MaxRows, defaultRows))
	sinkFor := func(plan session.Plan) result.Sink {
		rows.Warnings = plan.Warnings
		return rows
	}
	err = s.app.Call(r.Pattern, func() error {
		return s.during(r.Context(), func(ctx context.Context) error { return s.app.Run(ctx, client, app.Request{SQL: request.SQL}, sinkFor) })
	})
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	if err != nil && !errors.Is(err, errFull) {
		writeFailure(w, err)
		return
	}
	writeJSON(w, http.StatusOK, struct {
		*grid
		Session string `json:"session"`
	}{rows, client.Token()})
}

// serverDescription is what the connection snippets are made from. It holds no credential.
type serverDescription struct {
	Version string `json:"version"`
	User    string `json:"user"`
	// Login is how this caller got in: none, password, token or certificate.
	Login string `json:"login"`
	// Flight is the host and port, or empty before Serve is called.
	Flight           string `json:"flight"`
	TLS              bool   `json:"tls"`
	NeedsCertificate bool   `json:"needs_certificate"`
	// Session is a new one, for the page's statements.
	Session string `json:"session"`
}

func (s *Server) serveDescription(w http.ResponseWriter, r *http.Request, who auth.Principal) {
	secured := s.flightTLS
	writeJSON(w, http.StatusOK, serverDescription{
		Version: s.app.Version, User: who.Name, Login: loginStyle(r, who),
		Session: s.app.Open(session.Client{Principal: who}, nil).Token(),
		Flight:  reachable(s.flightAddress.Load(), r),
		TLS:     secured != nil, NeedsCertificate: secured != nil && secured.ClientAuth == tls.RequireAndVerifyClientCert,
	})
}

func loginStyle(r *http.Request, who auth.Principal) string {
	name, _, _ := r.BasicAuth()
	switch {
	case who.Name == "":
		return "none"
	case r.Header.Get("Authorization") == "":
		return "certificate"
	case name != "":
		return "password"
	}
	return "token"
}

// reachable prefers the name that the browser used, which is the one a certificate is likely to
// hold, unless Flight listens on another address than the one the browser came to.
func reachable(bound *net.TCPAddr, r *http.Request) string {
	if bound == nil {
		return ""
	}
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if bound.IP.IsUnspecified() || isTCP && local.IP.Equal(bound.IP) {
		return net.JoinHostPort(hostOf(r), strconv.Itoa(bound.Port))
	}
	return bound.String()
}
