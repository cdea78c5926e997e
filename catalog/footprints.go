package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Grants name tables, but a policy guards rows, and rows have other names: a
// partition, a database's view, a link, a second source on the same data. So
// besides the terms on its name, a role's reading of a table has to pass three checks:
//
//   - A wider grant counts only while every policy beside it names something. Otherwise
//     the guarded rows may be under a new name.
//   - A wider grant gives no table that reaches guarded rows, unless their policy applies.
//   - Borrowed files need the grant and the policy of every table that owns them.

// realmOf tells sources that do not locate their tables apart by their addresses.
func realmOf(mount Mount) pushdown.Realm {
	if locator, ok := mount.Source.(pushdown.Locator); ok {
		return locator.Realm()
	}
	if mount.Address == "" {
		return pushdown.Realm{Prefix: "catalog:" + url.PathEscape(mount.Name) + "/"}
	}
	return pushdown.Realm{Prefix: "address:" + url.PathEscape(mount.Address) + "/"}
}

func locate(ctx context.Context, mount Mount, reading pushdown.TableName) ([]pushdown.TableLocation, error) {
	if locator, ok := mount.Source.(pushdown.Locator); ok {
		return locator.Locate(ctx, reading)
	}
	names, err := mount.Source.Tables(ctx)
	if reading.Table != "" && !slices.Contains(names, reading) { // newer than a cached list
		names = append(slices.Clip(names), reading)
	}
	placed := make([]pushdown.TableLocation, len(names))
	for i, name := range names {
		placed[i] = pushdown.TableLocation{Name: name, Footprint: func(context.Context, bool) (pushdown.Footprint, error) {
			key := realmOf(mount).Prefix + url.PathEscape(name.Schema) + "/" + url.PathEscape(name.Table) + "/"
			return pushdown.Footprint{Own: pushdown.NewPrefixSet(key)}, nil
		}}
	}
	return placed, err
}

// neighbours returns the catalogs that may share rows with one, itself among them.
func (c *contents) neighbours(mount Mount) []Mount {
	realm := realmOf(mount)
	return slices.DeleteFunc(slices.Clone(c.mounts), func(other Mount) bool {
		return other.Name != mount.Name && !realm.Meets(realmOf(other))
	})
}

var errUnlisted = errors.New("is no longer listed; run the query again")

// accessCheck finds how a principal's roles reach one table. It asks each source once.
type accessCheck struct {
	access
	ctx        context.Context
	mount      Mount
	name       pushdown.TableName
	neighbours []Mount
	located    map[string][]pushdown.TableLocation // by catalog
}

func (a access) checkOf(ctx context.Context, mount Mount, name pushdown.TableName) *accessCheck {
	q := &accessCheck{a, ctx, mount, name, a.neighbours(mount), map[string][]pushdown.TableLocation{}}
	if a.listing != nil {
		q.located = a.listing.located
	}
	return q
}

func (q *accessCheck) tablesOf(mount Mount) (_ []pushdown.TableLocation, err error) {
	tables, known := q.located[mount.Name]
	if !known {
		var reading pushdown.TableName
		if mount.Name == q.mount.Name {
			reading = q.name
		}
		if tables, err = locate(q.ctx, mount, reading); err == nil {
			tables, err = q.withUncommitted(q.ctx, mount, tables)
		}
		if err != nil {
			return nil, q.unanswered(mount, err)
		}
		q.located[mount.Name] = tables
	}
	return tables, nil
}

func (q *accessCheck) unanswered(mount Mount, err error) error {
	if q.ctx.Err() != nil {
		return context.Cause(q.ctx)
	}
	return pushdown.Errorf(pushdown.CodeOf(err), "the grants of user %q on %s are suspended while source %s does not answer "+
		"which of its tables share rows: %w", q.who.Name, q.mount.Name, mount.Name, err)
}

// verdict is one role's terms for the table. With a refusal, they give nothing.
type verdict struct {
	terms
	refusal error
	// isFault says that the refusal comes of a failure, such as a source that is
	// down, and not of what the role was granted.
	isFault bool
}

func (q *accessCheck) verdictOf(r role) verdict {
	v := verdict{terms: r.termsFor(q.mount, q.name)}
	guards := slices.ContainsFunc(q.neighbours, r.guards)
	if !guards && (!v.granted || !realmOf(q.mount).Links) {
		return v
	}
	if err := q.examine(r, &v); err != nil {
		v.refusal, v.isFault = err, true
	}
	return v
}

func (q *accessCheck) examine(r role, v *verdict) error {
	tables, err := q.tablesOf(q.mount)
	if err != nil {
		return err
	}
	at := q.place(tables)
	if at < 0 {
		return pushdown.Errorf(pushdown.FailedPrecondition, "table %s %w", fullName(q.mount, q.name), errUnlisted)
	}
	v.terms = r.termsOf(q.mount, tables[at])
	footprint, err := tables[at].Footprint(q.ctx, true)
	if err != nil {
		return err
	}
	for _, name := range footprint.Absorbed {
		if theirs := r.termsFor(q.mount, name); !theirs.granted || !v.includes(theirs) {
			v.refusal = q.borrows()
			return nil
		}
	}
	for _, mount := range q.neighbours {
		if footprint.Borrowed.IsEmpty() && (v.named || !r.guards(mount)) {
			continue
		}
		if !v.named {
			if err := q.refuseDangling(r, mount); err != nil {
				return err
			}
		}
		others, err := q.tablesOf(mount)
		if err != nil {
			return err
		}
		rivals, err := q.rivals(r, mount, others, footprint)
		for _, i := range rivals {
			if err == nil && v.refusal == nil && (mount.Name != q.mount.Name || i != at) {
				v.refusal, err = q.conflict(v.terms, footprint, mount, others[i], r.termsOf(mount, others[i]))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// conflict says why a table with these terms and this footprint may not be read
// on account of another table, if that is so.
func (q *accessCheck) conflict(own terms, footprint pushdown.Footprint, mount Mount, other pushdown.TableLocation, theirs terms) (refusal, err error) {
	// A view keeps a filter that it is under itself, but can rename a masked column.
	shared := own.includes(theirs)
	stricter := !shared || footprint.Derived && len(theirs.tiers) > 0
	byDefinition, byLink := stricter && !own.named, (stricter || !theirs.granted) && !footprint.Borrowed.IsEmpty()
	if !byDefinition && !byLink {
		return nil, nil
	}
	held, err := other.Footprint(q.ctx, byLink || footprint.Linked)
	switch {
	case err != nil:
		return nil, err
	case byLink && footprint.Borrowed.Overlaps(held.Own), stricter && footprint.Borrowed.Overlaps(held.Borrowed):
		return q.borrows(), nil
	case byDefinition && footprint.Reaches(held) && (!shared && theirs.filters() || q.masksAny(mount, other.Name, theirs)):
		return q.denied("read", fmt.Sprintf("%s, which may show rows of %s past their policy; read that table, or have this one granted by name",
			fullName(q.mount, q.name), fullName(mount, other.Name))), nil
	}
	return nil, nil
}

func (q *accessCheck) borrows() error {
	return q.denied("read", fullName(q.mount, q.name)+", whose links or log lead to the files of a table that it is granted less of; "+
		"to give those files a second name, define a table with the option path")
}

// masksAny is false for masks on a schema or catalog that fit no column of the table.
func (q *accessCheck) masksAny(mount Mount, name pushdown.TableName, t terms) bool {
	var masks []Mask
	for _, rule := range t.rules() {
		masks = append(masks, rule.Masks...)
	}
	if len(masks) == 0 {
		return false
	} else if slices.ContainsFunc(masks, func(mask Mask) bool { return mask.Required }) {
		return true
	}
	table, err := q.sourceOf(mount).Table(q.ctx, name)
	return err != nil || slices.ContainsFunc(masks, func(mask Mask) bool { return hasColumn(table, mask.Column) })
}

func hasColumn(table pushdown.Table, name string) bool {
	return slices.ContainsFunc(table.Schema().Fields(), func(field arrow.Field) bool { return pushdown.SameName(field.Name, name) })
}

// reading returns what is held back from the principal, or nil for nothing. The
// reader sees whatever any role shows.
func (q *accessCheck) reading() (*Restriction, error) {
	var rules []Rule
	var refusal, fault error
	for _, r := range q.roles {
		if !r.termsFor(q.mount, q.name).granted {
			continue
		}
		switch v := q.verdictOf(r); {
		case v.isFault:
			fault = v.refusal
		case v.refusal != nil:
			refusal = v.refusal
		case len(v.tiers) == 0:
			return nil, nil
		default:
			rules = append(rules, v.rules()...)
		}
	}
	switch {
	case fault != nil: // the other roles' rows alone would look like all there are
		return nil, fault
	case len(rules) > 0:
		return q.restriction(q.mount, q.name, rules), nil
	case refusal != nil:
		return nil, refusal
	}
	return nil, errUngranted
}

// guarded reports whether a policy keeps any of the table from the principal,
// who need not be able to read it.
func (q *accessCheck) guarded() (guarded bool, fault error) {
	for _, r := range q.roles {
		v := q.verdictOf(r)
		hides := v.refusal != nil || v.filters() || q.masksAny(q.mount, q.name, v.terms)
		if v.granted && !hides {
			return false, nil
		}
		if guarded = guarded || hides; v.isFault {
			fault = v.refusal
		}
	}
	return guarded, fault
}

// restricted returns what is held back of a table that exists, or nil for nothing.
func (a access) restricted(ctx context.Context, mount Mount, name pushdown.TableName) (*Restriction, error) {
	if a.readsAll(mount) {
		return nil, nil
	}
	return a.checkOf(ctx, mount, name).reading()
}

func sameTable(a, b pushdown.TableName) bool {
	return pushdown.SameName(a.Schema, b.Schema) && pushdown.SameName(a.Table, b.Table)
}

func fullName(mount Mount, name pushdown.TableName) string {
	return mount.Name + "." + name.Schema + "." + name.Table
}
