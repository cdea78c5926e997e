package daemon

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/config"
	"flightgate/pushdown"
)

// reload applies all of the new settings, or none.
func (d *daemon) reload() {
	next, err := d.Reread()
	if err == nil {
		err = d.apply(next)
	}
	if d.server.RecordReload(err == nil); err != nil {
		d.Log.Error().Err(pushdown.Public(err.Error())).Msg("the reload failed; the old configuration stays in force")
		return
	}
	d.warnOfRisks()
	d.Log.Info().Int("sources", len(d.Sources.Mounts)).Msg("reloaded the configuration")
}

func (d *daemon) apply(next config.File) error {
	if err := errors.Join(checkChange(d.File, next), CheckNames(next.Sources)); err != nil {
		return err
	}
	opened, err := d.Sources.reopen(next.Sources)
	if err != nil {
		return err
	}
	opened.keepFindingsIn(d.File.Server.State)
	if err := d.swap(next, opened.Mounts); err != nil {
		return errors.Join(err, opened.without(d.Sources).Close())
	}
	d.server.SetLimits(next.Limits)
	d.retire(d.Sources.without(opened), max(next.Limits.WithDefaults().QueryTime, next.Server.DrainTimeout))
	if waiting := d.needRestart(next); len(waiting) > 0 {
		d.Log.Warn().Strs("settings", waiting).Msg("these settings change only at a restart")
	}
	server := d.File.Server
	server.DrainTimeout = next.Server.DrainTimeout
	d.Sources, d.File, d.File.Server = opened, next, server
	return nil
}

// checkChange refuses what would open the server, or leave the listeners less
// protected than the new settings say.
func checkChange(old, next config.File) error {
	switch {
	case (old.Login.TLS == nil) != (next.Login.TLS == nil):
		return errors.New(`adding or removing "tls" needs a restart`)
	case old.Login.Authenticates() && !next.Login.Authenticates():
		return errors.New("the file has no users and no oidc, as if it were cut off; turning authentication off needs a restart")
	case requiresCertificate(old.Login.TLS) && !requiresCertificate(next.Login.TLS) && !next.Login.Authenticates():
		return errors.New("client certificates are all that keeps others out; no longer requiring them needs a restart")
	case requiresCertificate(old.Login.TLS) && next.Login.TLS.ClientCAs == nil:
		return errors.New("the file has no client_ca, as if it were cut off; to let clients in without a certificate, " +
			"keep it and set require_client_cert to false")
	}
	return next.CheckWhole(old)
}

// swap changes credentials and grants in three steps. In two, an old token could
// meet the new grants, or a new token the old ones.
func (d *daemon) swap(next config.File, mounts []catalog.Mount) error {
	policy := next.Policy()
	if err := catalog.CheckPolicy(context.Background(), policy, mounts...); err != nil {
		return err
	}
	if !reflect.DeepEqual(d.File.Login.Auth, next.Login.Auth) {
		if err := d.catalog.Replace(commonPolicy(d.File.Policy(), policy), d.Sources.Mounts...); err != nil {
			return err
		}
	}
	d.authenticator.Replace(next.Login.Auth)
	if d.certificates != nil {
		d.certificates.replace(next.Login.TLS)
	}
	return d.catalog.Replace(policy, mounts...)
}

// commonPolicy has the roles and users that are the same in both. Nil allows
// everything. Roles are compared whole, as one grant can narrow another.
func commonPolicy(a, b *auth.Policy) *auth.Policy {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	changed := func(role string) bool { return !reflect.DeepEqual(a.Roles[role], b.Roles[role]) }
	common := &auth.Policy{Roles: maps.Clone(a.Roles), Members: maps.Clone(a.Members)}
	maps.DeleteFunc(common.Roles, func(role string, _ []auth.Grant) bool { return changed(role) })
	maps.DeleteFunc(common.Members, func(name string, member auth.Member) bool {
		return !reflect.DeepEqual(member, b.Members[name]) || slices.ContainsFunc(member.Roles, changed)
	})
	return common
}

// retire closes sources once the queries that still read them have had time.
func (d *daemon) retire(replaced Sources, after time.Duration) {
	if len(replaced.Mounts) == 0 {
		return
	}
	d.retiring.Go(func() {
		select {
		case <-time.After(after):
		case <-d.drained:
		}
		if err := replaced.Close(); err != nil {
			d.Log.Warn().Err(err).Msg("a replaced source did not close cleanly")
		}
	})
}

// needRestart names the keys that differ and that a reload cannot apply.
func (d *daemon) needRestart(file config.File) []string {
	old, next := d.File.Server, file.Server
	changed := map[string]bool{
		"message_size": file.Limits.MessageSize > d.largestMessage,
		"listen":       old.Listen != next.Listen, "http": old.HTTP != next.HTTP, "state": old.State != next.State,
		"insecure": old.Insecure != next.Insecure, "endpoints": old.Endpoints != next.Endpoints,
		"ticket_lifetime": old.TicketLifetime != next.TicketLifetime, "log_level": old.LogLevel != next.LogLevel,
		"advertise": !slices.Equal(old.Advertise, next.Advertise), "http_hosts": !slices.Equal(old.HTTPHosts, next.HTTPHosts),
	}
	maps.DeleteFunc(changed, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(changed))
}
