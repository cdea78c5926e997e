package main

import (
	"cmp"
	"errors"
	"time"

	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/config"
)

const (
	defaultListen       = "127.0.0.1:32010"
	defaultHTTP         = "127.0.0.1:32011"
	defaultDrainTimeout = 30 * time.Second
)

// serverFlags are shared by the commands that listen. None has a default of its
// own, which would win over the file.
type serverFlags struct {
	Listen   string `placeholder:"HOST:PORT" help:"Address for Flight SQL (default ${listen}). Port 0 picks a free one."`
	HTTP     string `placeholder:"HOST:PORT" name:"http" help:"Address for the console, metrics and health checks (default ${http})."`
	State    string `type:"path" placeholder:"DIR" help:"Folder for the ticket key and spilled rows."`
	Insecure bool   `help:"Allow addresses that other machines can reach, though there is no authentication."`
}

// over puts the flags over a file's settings, and defaults under them.
func (f serverFlags) over(s config.Server) config.Server {
	s.Listen, s.HTTP = cmp.Or(f.Listen, s.Listen, defaultListen), cmp.Or(f.HTTP, s.HTTP, defaultHTTP)
	s.State, s.Insecure = cmp.Or(f.State, s.State), f.Insecure || s.Insecure
	s.DrainTimeout = cmp.Or(s.DrainTimeout, defaultDrainTimeout)
	return s
}

// serveFlags are all that serve takes, and so all that check does.
type serveFlags struct {
	sourceFlags    `embed:""`
	serverFlags    `embed:""`
	Endpoints      string        `placeholder:"auto|N" help:"Endpoints for clients that do not ask and are not known to read them all (default 1)."`
	Advertise      []string      `placeholder:"URL" sep:"none" help:"Address of a replica, such as grpc://host:32010, for clients to read endpoints from. Repeat it for each, this server included."`
	TicketLifetime time.Duration `placeholder:"DURATION" help:"How long after planning a result can be read (default 1h)."`
	DrainTimeout   time.Duration `placeholder:"DURATION" help:"How long running queries get to finish when the server stops (default 30s)."`
	HTTPHost       []string      `placeholder:"NAME" name:"http-host" sep:"none" help:"A host name by which browsers may reach the HTTP port. Repeat it for each."`
}

// settings reads the file, and puts the command line over it.
func (f serveFlags) settings(c terminal.Console) (config.File, error) {
	if f.DrainTimeout < 0 || f.TicketLifetime < 0 {
		return config.File{}, errors.New("--drain-timeout and --ticket-lifetime must be positive")
	}
	file, err := f.load()
	s := f.over(file.Server)
	s.Endpoints, s.LogLevel = cmp.Or(f.Endpoints, s.Endpoints), cmp.Or(c.LogLevel, s.LogLevel)
	s.TicketLifetime, s.DrainTimeout = cmp.Or(f.TicketLifetime, s.TicketLifetime), cmp.Or(f.DrainTimeout, s.DrainTimeout)
	if len(f.Advertise) > 0 {
		s.Advertise = f.Advertise
	}
	if len(f.HTTPHost) > 0 {
		s.HTTPHosts = f.HTTPHost
	}
	file.Server = s
	return file, err
}
