package main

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
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/internal/config"
	"flightgate/pushdown"
)

type checkCommand struct {
	sourceFlags `embed:""`
	Timeout     time.Duration `default:"10s" help:"How long each source has to answer."`
}

func (k *checkCommand) Run(ctx context.Context, c console) error {
	sources, err := k.read()
	if err != nil {
		return err
	}
	if err := checkNames(sources); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, k.Timeout)
	defer cancel()
	log := c.logger(zerolog.Disabled)
	tables, failures := make([]int, len(sources)), make([]error, len(sources))
	var checking sync.WaitGroup
	for i, source := range sources {
		checking.Go(func() {
			if tables[i], failures[i] = reach(ctx, source, log); failures[i] != nil && ctx.Err() != nil {
				failures[i] = fmt.Errorf("no answer within %s; --timeout allows longer", k.Timeout)
			}
		})
	}
	checking.Wait()
	var failed []string
	for i, source := range sources {
		if failures[i] == nil {
			c.printf("ok      %s (%s): %s\n", source.Name, source.Kind, output.Count(int64(tables[i]), "table"))
			continue
		}
		failed = append(failed, source.Name)
		c.printf("FAILED  %s (%s): %s\n", source.Name, source.Kind, oneLine(failures[i]))
	}
	if len(failed) > 0 {
		return fmt.Errorf("the check failed for %s", strings.Join(failed, ", "))
	}
	return nil
}

func oneLine(err error) string { return output.Escape(strings.Join(strings.Fields(err.Error()), " ")) }

func checkNames(sources []config.Source) error {
	mounts := make([]catalog.Mount, len(sources))
	for i, source := range sources {
		mounts[i].Name = source.Name
	}
	_, err := catalog.New(mounts...)
	return err
}

// reach counts a source's tables, and plans a read of each that has options.
func reach(ctx context.Context, source config.Source, log zerolog.Logger) (_ int, err error) {
	defer pushdown.Recover(&err)
	opened, err := openSource(source, log)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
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
