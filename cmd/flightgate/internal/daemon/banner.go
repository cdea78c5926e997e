package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/fileformat"
	"flightgate/pushdown"
)

const (
	// maxListed keeps a huge source from scrolling everything else away.
	maxListed = 200
	// databaseWait is how long the banner waits for all databases together.
	// Clients are served meanwhile.
	databaseWait = 250 * time.Millisecond
)

type listing struct {
	tables []pushdown.TableName
	err    error
}

// startListing also logs a failure, which may come after the banner.
func startListing(ctx context.Context, mount catalog.Mount, log zerolog.Logger) <-chan listing {
	done := make(chan listing, 1)
	go func() {
		tables, err := pushdown.Recovering(func() ([]pushdown.TableName, error) { return mount.Source.Tables(ctx) })
		if err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Str("source", mount.Name).Msg("cannot list the tables")
		}
		done <- listing{tables, err}
	}()
	return done
}

// PrintTables lists what each source has, for the banner.
func (s Sources) PrintTables(ctx context.Context, c terminal.Console) {
	listings := make([]<-chan listing, len(s.Mounts))
	for i, mount := range s.Mounts {
		listings[i] = startListing(ctx, mount, s.log)
	}
	patience, cancel := context.WithTimeout(ctx, databaseWait)
	defer cancel()
	for i, mount := range s.Mounts {
		if files, ok := mount.Source.(*fileformat.Source); ok {
			printListing(c, mount.Name, <-listings[i])
			printSkipped(ctx, c, files)
		} else if found, ok := await(patience, listings[i]); ok {
			printListing(c, mount.Name, found)
		} else {
			c.Printf("No answer yet from %s; each query that names it will try it\n\n", mount.Name)
		}
	}
}

// await prefers a listing that is ready to a context that has ended.
func await(ctx context.Context, pending <-chan listing) (listing, bool) {
	select {
	case found := <-pending:
		return found, true
	case <-ctx.Done():
		if len(pending) > 0 {
			return <-pending, true
		}
		return listing{}, false
	}
}

func printListing(c terminal.Console, source string, found listing) {
	if found.err != nil {
		c.Printf("Cannot list %s; each query that names it will try again\n  %s\n\n", source, terminal.OneLine(found.err))
		return
	}
	names := make([]string, len(found.tables))
	for i, table := range found.tables {
		names[i] = fmt.Sprintf("%s.%s.%s", source, table.Schema, table.Table)
	}
	printList(c, fmt.Sprintf("Found %s in %s", output.Count(int64(len(names)), "table"), source), names)
}

func printSkipped(ctx context.Context, c terminal.Console, files *fileformat.Source) {
	skipped, err := files.Skipped(ctx)
	if err != nil || len(skipped) == 0 {
		return // the listing has reported any failure
	}
	lines := make([]string, len(skipped))
	for i, skip := range skipped {
		lines[i] = skip.Path + ": " + skip.Reason
	}
	printList(c, "Skipped "+output.Count(int64(len(lines)), "path"), lines)
}

func printList(c terminal.Console, title string, lines []string) {
	c.Printf("%s\n", title)
	for _, line := range lines[:min(len(lines), maxListed)] {
		c.Printf("  %s\n", output.Escape(line))
	}
	if len(lines) > maxListed {
		c.Printf("  and %d more\n", len(lines)-maxListed)
	}
	c.Printf("\n")
}

// PrintAddresses ends the banner.
func PrintAddresses(c terminal.Console, at Addresses) {
	flightScheme, httpScheme := "grpc", "http"
	if at.encrypted {
		flightScheme, httpScheme = "grpc+tls", "https"
	}
	c.Printf("Flight SQL  %s://%s\nHTTP        %s://%s\n", flightScheme, at.Flight, httpScheme, at.HTTP)
}
