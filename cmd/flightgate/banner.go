package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/output"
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
		var found listing
		defer func() {
			if found.err != nil && ctx.Err() == nil {
				log.Warn().Err(found.err).Str("source", mount.Name).Msg("cannot list the tables")
			}
			done <- found
		}()
		defer pushdown.Recover(&found.err)
		found.tables, found.err = mount.Source.Tables(ctx)
	}()
	return done
}

func (c console) printSources(ctx context.Context, in *instance) {
	listings := make([]<-chan listing, len(in.mounts))
	for i, mount := range in.mounts {
		listings[i] = startListing(ctx, mount, in.log)
	}
	patience, cancel := context.WithTimeout(ctx, databaseWait)
	defer cancel()
	for i, mount := range in.mounts {
		if files, ok := mount.Source.(*fileformat.Source); ok {
			c.printListing(mount.Name, <-listings[i])
			c.printSkipped(ctx, files)
		} else if found, ok := await(patience, listings[i]); ok {
			c.printListing(mount.Name, found)
		} else {
			c.printf("No answer yet from %s; each query that names it will try it\n\n", mount.Name)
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

func (c console) printListing(source string, found listing) {
	if found.err != nil {
		c.printf("Cannot list %s; each query that names it will try again\n  %s\n\n", source, oneLine(found.err))
		return
	}
	names := make([]string, len(found.tables))
	for i, table := range found.tables {
		names[i] = fmt.Sprintf("%s.%s.%s", source, table.Schema, table.Table)
	}
	c.printList(fmt.Sprintf("Found %s in %s", output.Count(int64(len(names)), "table"), source), names)
}

func (c console) printSkipped(ctx context.Context, files *fileformat.Source) {
	skipped, err := files.Skipped(ctx)
	if err != nil || len(skipped) == 0 {
		return // the listing has reported any failure
	}
	lines := make([]string, len(skipped))
	for i, skip := range skipped {
		lines[i] = skip.Path + ": " + skip.Reason
	}
	c.printList("Skipped "+output.Count(int64(len(lines)), "path"), lines)
}

func (c console) printList(title string, lines []string) {
	c.printf("%s\n", title)
	for _, line := range lines[:min(len(lines), maxListed)] {
		c.printf("  %s\n", output.Escape(line))
	}
	if len(lines) > maxListed {
		c.printf("  and %d more\n", len(lines)-maxListed)
	}
	c.printf("\n")
}
