package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"flightgate/catalog"
	"flightgate/cmd/flightgate/internal/output"
	"flightgate/cmd/flightgate/internal/project"
	"flightgate/internal/auth"
	"flightgate/internal/config"
	"flightgate/internal/query"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// tester stands for any member of the role on trial.
var tester = auth.Principal{Name: "check"}

// roleTrial asks a real catalog what a role may see, so that the check cannot
// read a grant differently from the server.
type roleTrial struct {
	*checker
	catalog *catalog.Catalog
	reached []catalog.Mount
}

func (k *checker) checkRoles(ctx context.Context, reached []catalog.Mount) (err error) {
	if len(k.file.Roles) == 0 {
		return nil
	}
	folder, err := state.Open(k.usedStateDir())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	tables, err := catalog.New(reached...)
	if err != nil {
		return err
	}
	if tables, err = tables.WithState(folder); err != nil {
		return err
	}
	queries, err := query.New(query.Options{Catalog: tables, SpillDir: folder.SpillDir()})
	if err != nil {
		return err
	}
	defer queries.Close()
	trial := roleTrial{k, queries.Catalog(), reached}
	for _, role := range slices.Sorted(maps.Keys(k.file.Roles)) {
		trial.checkRole(ctx, role)
	}
	return nil
}

// usedStateDir returns the server's state folder, whose views a grant may name.
// If no server has used it yet, it returns none, so that the check makes none.
func (k *checker) usedStateDir() string {
	dir := cmp.Or(k.file.Server.State, project.Find(k.file))
	if _, err := os.Stat(filepath.Join(dir, "key")); err == nil {
		return dir
	}
	return ""
}

func (t roleTrial) checkRole(ctx context.Context, role string) {
	grants, passed := t.file.Roles[role], true
	for _, grant := range grants {
		err := t.inTime(ctx, func(ctx context.Context) error { return t.checkGrant(ctx, role, grant) })
		if err == nil {
			continue
		}
		err = fmt.Errorf("%s %s: %w", grant.Privilege, catalog.GrantName(grant), err)
		// A writer may be about to create the table.
		if errors.Is(err, errUnreached) || errors.Is(err, errNoTable) && grant.Privilege != auth.Read {
			t.warn(fmt.Sprintf("role %s: %v", role, err))
		} else {
			t.fail("role "+role, err)
		}
		passed = false
	}
	if passed {
		t.pass("role "+role, output.Count(int64(len(grants)), "grant"))
	}
}

var (
	errNoTable   = errors.New("no table or view has that name")
	errUnreached = errors.New("not checked, as its source failed")
)

func (t roleTrial) checkGrant(ctx context.Context, role string, grant auth.Grant) error {
	if len(grant.On) > 0 && grant.On[0] != "" {
		named := func(name string) bool { return pushdown.SameName(name, grant.On[0]) }
		if !slices.ContainsFunc(t.file.Sources, func(source config.Source) bool { return named(source.Name) }) {
			return errors.New("no source has that name")
		}
		if !slices.ContainsFunc(t.reached, func(mount catalog.Mount) bool { return named(mount.Name) }) {
			return errUnreached
		}
	}
	tables, err := t.covered(ctx, grant)
	switch {
	case err != nil:
		return err
	case len(tables) == 0 && len(grant.On) > 1:
		return errNoTable
	case grant.Where == "" && len(grant.Mask) == 0:
		return nil
	}
	for _, claims := range t.claimsIn(role) {
		if err := t.become(t.file.Roles[role], claims); err != nil {
			return err
		}
		for _, name := range tables { // resolving a table compiles its filter and masks
			if _, err := t.catalog.Resolve(ctx, tester, catalog.Place{}, name...); err != nil {
				return err
			}
		}
	}
	if unfit := catalog.UnfitMasks(ctx, grant, t.reached...); len(unfit) > 0 {
		return fmt.Errorf("it masks the column %q, which none of its tables has", unfit[0])
	}
	return nil
}

func (t roleTrial) become(grants []auth.Grant, claims map[string]any) error {
	return t.catalog.Replace(&auth.Policy{
		Members: map[string]auth.Member{tester.Name: {Roles: []string{tester.Name}, Claims: claims}},
		Roles:   map[string][]auth.Grant{tester.Name: grants},
	}, t.reached...)
}

// covered returns the full names of the tables and views within a grant.
func (t roleTrial) covered(ctx context.Context, grant auth.Grant) (names [][]string, err error) {
	if err := t.become([]auth.Grant{{Privilege: auth.Read, On: grant.On}}, nil); err != nil {
		return nil, err
	}
	for _, source := range t.catalog.Names(tester) {
		listed, err := t.catalog.List(ctx, tester, source)
		if err != nil {
			return nil, err
		}
		for _, each := range listed {
			names = append(names, []string{source, each.Schema, each.Table})
		}
	}
	return names, nil
}

// claimsIn returns the claims of each configured member that has any. Without
// such members every claim is NULL, as a token's are not known.
func (t roleTrial) claimsIn(role string) (all []map[string]any) {
	if policy := t.file.Policy(); policy != nil {
		for _, name := range slices.Sorted(maps.Keys(policy.Members)) {
			if member := policy.Members[name]; len(member.Claims) > 0 && slices.Contains(member.Roles, role) {
				all = append(all, member.Claims)
			}
		}
	}
	if len(all) == 0 {
		return []map[string]any{nil}
	}
	return all
}
