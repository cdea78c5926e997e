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

func readServer(top mapping, dir string) (s Server, err error) {
	keys, err := top.section("server")
	if err != nil {
		return s, err
	}
	err = keys.apply(options{
		"listen": listenAddress(&s.Listen), "http": listenAddress(&s.HTTP),
		"insecure": flag(&s.Insecure), "endpoints": text(&s.Endpoints), "log_level": s.setLogLevel,
		"ticket_lifetime": timeSpan(&s.TicketLifetime), "drain_timeout": timeSpan(&s.DrainTimeout),
		"state": func(path string) error {
			if path == "" {
				return errors.New("is empty; name a folder")
			}
			s.State = resolve(path, dir)
			return nil
		},
	}, "advertise", "http_hosts")
	if err != nil {
		return s, err
	}
	if s.Advertise, err = keys.oneOrMore("advertise"); err != nil {
		return s, err
	}
	s.HTTPHosts, err = keys.oneOrMore("http_hosts")
	return s, err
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

func timeSpan(into *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *into, err = time.ParseDuration(value); err != nil || *into <= 0 {
			return errors.New("must be a positive duration, such as 30s or 2h")
		}
		return nil
	}
}

// oneOrMore reads a list, or a single value that stands for a list of one.
func (m mapping) oneOrMore(key string) ([]string, error) {
	found, ok := m.find(key)
	if !ok {
		return nil, nil
	}
	items := found.items()
	values := make([]string, len(items))
	for i, item := range items {
		if err := item.apply(filled(&values[i])); err != nil {
			return nil, err
		}
	}
	return values, nil
}
