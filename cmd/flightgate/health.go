package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/terminal"
)

// healthCommand reads no file, so a bad edit to it cannot fail a healthy server.
type healthCommand struct {
	HTTP    string        `default:"${http}" name:"http" help:"The server's HTTP address, with or without TLS."`
	Timeout time.Duration `default:"3s" help:"How long the server has to answer."`
}

func (h *healthCommand) Run(ctx context.Context, c terminal.Console) error {
	if _, _, err := net.SplitHostPort(h.HTTP); err != nil {
		return fmt.Errorf("--http takes HOST:PORT, not %q", h.HTTP)
	}
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	err := probe(ctx, "https://"+h.HTTP+daemon.HealthPath)
	if errors.Is(err, http.ErrSchemeMismatch) {
		err = probe(ctx, "http://"+h.HTTP+daemon.HealthPath)
	}
	if err != nil {
		return fmt.Errorf("the server at %s is not healthy: %w", h.HTTP, err)
	}
	c.Printf("ok\n")
	return nil
}

func probe(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{
		// The probe sends no secret, and a certificate rarely names the loopback address.
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}
