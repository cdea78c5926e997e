package gateway

import (
	"io"
	"net/http"
)

// Handler serves the HTTP port: /healthz, which fails once Shutdown is called.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if s.draining.Load() {
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // a prober that left needs no answer
	})
	return mux
}
