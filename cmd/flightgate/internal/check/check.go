package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/fileformat"
	"flightgate/internal/config"
	"flightgate/pushdown"
)

// checker prints a verdict for each thing that it checks.
type checker struct {
	terminal.Console
	file    config.File
	timeout time.Duration
	failed  []string
}

// Run gives each source, role and token issuer the timeout to answer.
func Run(ctx context.Context, c terminal.Console, file config.File, open daemon.Opener, timeout time.Duration) error {
	if err := daemon.CheckNames(file.Sources); err != nil {
		return err
	}
	all := &checker{Console: c, file: file, timeout: timeout}
	defer daemon.ReserveDatabases(file.Sources)()
	all.checkServer()
	reached := all.checkSources(ctx, open)
	all.checkLogin(ctx)
	if err := errors.Join(all.checkRoles(ctx, reached), daemon.Sources{Mounts: reached}.Close()); err != nil {
		return err
	}
	if len(all.failed) > 0 {
		return fmt.Errorf("the check failed for %s", strings.Join(slices.Compact(all.failed), ", "))
	}
	return nil
}

func (k *checker) pass(what, detail string) {
	k.Printf("ok      %s: %s\n", output.Escape(what), output.Escape(detail))
}
func (k *checker) warn(detail string) { k.Printf("warning %s\n", output.Escape(detail)) }

func (k *checker) fail(what string, err error) { k.failAs(what, what, err) }

// failAs has a short name for the summary.
func (k *checker) failAs(name, what string, err error) {
	k.failed = append(k.failed, name)
	k.Printf("FAILED  %s: %s\n", output.Escape(what), terminal.OneLine(err))
}

func (k *checker) inTime(ctx context.Context, work func(context.Context) error) (err error) {
	defer pushdown.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, k.timeout)
	defer cancel()
	if err = work(ctx); err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer within %s; --timeout allows longer", k.timeout)
	}
	return err
}

// checkSources returns the sources that answered, still open.
func (k *checker) checkSources(ctx context.Context, open daemon.Opener) (reached []catalog.Mount) {
	sources, log := k.file.Sources, k.Logger(zerolog.Disabled)
	opened, tables, failures := make([]pushdown.Source, len(sources)), make([]int, len(sources)), make([]error, len(sources))
	var checking sync.WaitGroup
	for i, source := range sources {
		checking.Go(func() {
			failures[i] = k.inTime(ctx, func(ctx context.Context) (err error) {
				if opened[i], err = open(source, nil, log); err != nil {
					return err
				}
				if tables[i], err = reach(ctx, source, opened[i]); err != nil {
					return errors.Join(err, opened[i].Close())
				}
				return nil
			})
		})
	}
	checking.Wait()
	for i, source := range sources {
		what := fmt.Sprintf("%s (%s)", source.Name, source.Kind)
		if failures[i] != nil {
			k.failAs(source.Name, what, failures[i])
			continue
		}
		k.pass(what, output.Count(int64(tables[i]), "table"))
		if files, ok := opened[i].(*fileformat.Source); ok {
			k.warnOfSkipped(ctx, source.Name, files)
		}
		reached = append(reached, catalog.Mount{Name: source.Name, Source: opened[i], Writable: source.Writable})
	}
	return reached
}

// warnOfSkipped lists every table's files, so a source may be fine and yet run out of time here.
func (k *checker) warnOfSkipped(ctx context.Context, source string, files *fileformat.Source) {
	var skipped []fileformat.Skipped
	if err := k.inTime(ctx, func(ctx context.Context) (err error) {
		skipped, err = files.Skipped(ctx)
		return err
	}); err != nil {
		k.warn(fmt.Sprintf("%s: cannot tell which files are skipped: %v", source, err))
		return
	}
	for _, skip := range skipped {
		k.warn(fmt.Sprintf("%s: skipped %s: %s", source, skip.Path, skip.Reason))
	}
}

// reach counts a source's tables, and plans a read of each that has options.
func reach(ctx context.Context, source config.Source, opened pushdown.Source) (int, error) {
	tables, err := opened.Tables(ctx)
	if err != nil {
		return 0, err
	}
	for _, key := range slices.Sorted(maps.Keys(source.Tables)) {
		named := tablesNamed(key, tables)
		if len(named) == 0 {
			err = errors.Join(err, fmt.Errorf("there are options for %q, but no such table", key))
		}
		for _, name := range named {
			err = errors.Join(err, planRead(ctx, opened, name))
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(source.Cluster.Topics)) {
		if name := (pushdown.TableName{Schema: opened.DefaultSchema(), Table: topic}); slices.Contains(tables, name) {
			err = errors.Join(err, planRead(ctx, opened, name))
		} else {
			err = errors.Join(err, fmt.Errorf("there are options for %q, but no such topic", topic))
		}
	}
	return len(tables), err
}

func tablesNamed(key string, tables []pushdown.TableName) []pushdown.TableName {
	return slices.DeleteFunc(slices.Clone(tables), func(name pushdown.TableName) bool {
		return !strings.EqualFold(key, name.Table) && !strings.EqualFold(key, name.Schema+"."+name.Table)
	})
}

func planRead(ctx context.Context, source pushdown.Source, name pushdown.TableName) error {
	table, err := source.Table(ctx, name)
	if err != nil {
		return err
	}
	for _, err := range table.Scan().Splits(ctx, pushdown.PlanOptions{DryRun: true}) {
		if err != nil {
			return err
		}
	}
	return nil
}
