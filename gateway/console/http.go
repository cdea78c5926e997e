package console

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"

	"flightgate/internal/app"
	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// httpRoute is one pattern of the HTTP port.
type httpRoute struct {
	pattern string
	// open routes answer any caller, from any origin, under any host name.
	open   bool
	handle func(http.ResponseWriter, *http.Request, auth.Principal)
}

// httpRoutes lists all that the HTTP port serves.
func (s *Server) httpRoutes() []httpRoute {
	return []httpRoute{
		{pattern: "GET /healthz", handle: forAnyone(s.serveHealthz), open: true},
		{pattern: "GET /metrics", handle: forAnyone(promhttp.HandlerFor(s.app.Metrics, promhttp.HandlerOpts{}).ServeHTTP)},
		{pattern: "GET /{$}", handle: forAnyone(servePage)},
		{pattern: "GET /assets/{file}", handle: forAnyone(serveAsset)},
		{pattern: "GET /api/server", handle: s.serveDescription},
		{pattern: "POST /api/sql", handle: s.serveSQL},
	}
}

// forAnyone adapts a handler whose answer is the same for every caller that is let in.
func forAnyone(handle http.HandlerFunc) func(http.ResponseWriter, *http.Request, auth.Principal) {
	return func(w http.ResponseWriter, r *http.Request, _ auth.Principal) { handle(w, r) }
}

var responseHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// Handler serves every route.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.httpRoutes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if route.open {
				route.handle(w, r, auth.Principal{})
			} else if who, err := s.admitRequest(r); err != nil {
				writeFailure(w, err)
			} else {
				route.handle(w, r, who)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range responseHeaders {
			w.Header().Set(name, value)
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) serveHealthz(w http.ResponseWriter, _ *http.Request) {
	if s.app.IsDraining() {
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // a prober that left needs no answer
}

// admitRequest looks at credentials last, so that no other site can make a browser ask for them.
func (s *Server) admitRequest(r *http.Request) (auth.Principal, error) {
	if host := hostOf(r); !s.answersTo(host) {
		return auth.Principal{}, pushdown.Errorf(pushdown.PermissionDenied,
			"this server does not answer to the name %.100q; use its IP address, or add the name to http_hosts under server", host)
	}
	if isFromAnotherOrigin(r) {
		return auth.Principal{}, pushdown.Errorf(pushdown.PermissionDenied, "pages of other origins may not call this server; open its own console")
	}
	shown := app.Credentials{Authorization: r.Header.Values("Authorization"), Address: r.RemoteAddr, TLS: r.TLS} // cookies count for nothing
	// A browser's prompt cannot send a bearer token, so it comes as a password without a name.
	if name, token, isBasic := r.BasicAuth(); isBasic && name == "" {
		shown.Authorization = []string{"Bearer " + token}
	}
	who, err := s.app.Identify(r.Context(), shown)
	return who.Principal, err
}

func hostOf(r *http.Request) string {
	if host, _, err := net.SplitHostPort(r.Host); err == nil {
		return host
	}
	return strings.Trim(r.Host, "[]")
}

// answersTo stops DNS rebinding, by which another site's name comes to mean this server.
func (s *Server) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	isHost := func(name string) bool { return strings.EqualFold(name, host) }
	return err == nil || isHost("localhost") || slices.ContainsFunc(s.hosts, isHost)
}

var crossOrigin = http.NewCrossOriginProtection()

// isFromAnotherOrigin makes one exception: a link may lead to the page, which runs nothing from its address.
func isFromAnotherOrigin(r *http.Request) bool {
	if r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	asWrite := *r
	asWrite.Method = http.MethodPost // the check lets every GET pass
	return crossOrigin.Check(&asWrite) != nil
}

var httpStatuses = map[codes.Code]int{
	codes.Unauthenticated:   http.StatusUnauthorized,
	codes.PermissionDenied:  http.StatusForbidden,
	codes.NotFound:          http.StatusNotFound,
	codes.ResourceExhausted: http.StatusTooManyRequests,
	codes.Internal:          http.StatusInternalServerError,
	codes.DataLoss:          http.StatusInternalServerError,
	codes.Unavailable:       http.StatusServiceUnavailable,
	codes.DeadlineExceeded:  http.StatusGatewayTimeout,
}

func writeFailure(w http.ResponseWriter, err error) {
	failure := app.StatusOf(err)
	httpStatus, listed := httpStatuses[failure.Code()]
	if !listed {
		httpStatus = http.StatusBadRequest
	}
	if httpStatus == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Flightgate", charset="UTF-8"`)
	}
	writeJSON(w, httpStatus, map[string]string{"code": failure.Code().String(), "error": failure.Message()})
}

func writeJSON(w http.ResponseWriter, httpStatus int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(httpStatus)
	_ = json.NewEncoder(w).Encode(body) // fails only when the caller has left
}
