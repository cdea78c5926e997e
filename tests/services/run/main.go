// Run starts a PostgreSQL, MariaDB, S3 or Kafka server for tests and benchmarks in other languages.
// It prints the URL of an empty database, bucket or broker, and stops the server when its standard input closes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"flightgate/tests/services"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(arguments []string) (err error) {
	if len(arguments) != 1 {
		return errors.New("usage: run postgres|mariadb|s3|kafka")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := services.Launch(arguments[0])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	url, err := server.CreateDatabase("test")
	if err != nil {
		return err
	}
	fmt.Println(url)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	<-ctx.Done()
	return nil
}
