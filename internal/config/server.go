package config

import (
	"errors"
	"net"
	"slices"
	"time"
)

// Server is the section "server". What is zero is left to a flag or a default.
type Server struct {
	Listen, HTTP   string
	State          string
	Insecure       bool
	Endpoints      string
	Advertise      []string
	TicketLifetime time.Duration
	DrainTimeout   time.Duration
	LogLevel       string
	HTTPHosts      []string
}

func (r *reader) server(top mapping) (s Server) {
	keys := r.section(top, "server")
	r.apply(keys, options{
		"listen": listenAddress(&s.Listen), "http": listenAddress(&s.HTTP),
		"insecure": flag(&s.Insecure), "endpoints": text(&s.Endpoints), "log_level": s.setLogLevel,
		"ticket_lifetime": timeSpan(&s.TicketLifetime), "drain_timeout": timeSpan(&s.DrainTimeout),
		"state": func(path string) error {
			if path == "" {
				return errors.New("is empty; name a folder")
			}
			s.State = resolve(path, r.dir)
			return nil
		},
	}, "advertise", "http_hosts")
	s.Advertise, s.HTTPHosts = r.oneOrMore(keys.find("advertise")), r.oneOrMore(keys.find("http_hosts"))
	return s
}

func (s *Server) setLogLevel(level string) error {
	if s.LogLevel = level; !slices.Contains([]string{"debug", "info", "warn", "error"}, level) {
		return errors.New("must be debug, info, warn or error")
	}
	return nil
}

func listenAddress(into *string) func(string) error {
	return func(address string) error {
		*into = address
		_, port, err := net.SplitHostPort(address)
		if err == nil {
			_, err = net.LookupPort("tcp", port)
		}
		if err != nil {
			return errors.New("must be HOST:PORT, such as 127.0.0.1:32010")
		}
		return nil
	}
}
