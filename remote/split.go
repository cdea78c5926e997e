package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"iter"
	"slices"
	"strconv"

	"google.golang.org/grpc/metadata"

	"flightgate/pushdown"
)

// splitData is some of the upstream's endpoints, to be read in order.
type splitData struct {
	// Statement is a digest of the SQL that they answer.
	Statement []byte `json:"statement,omitempty"`
	// With no Endpoints, the split is the whole scan, planned when it is opened.
	Endpoints []endpoint `json:"endpoints,omitempty"`
	// Once names a whole scan whose tickets are good for one read. Any other read plans it again.
	Once string `json:"once,omitempty"`
	// Rows is how many the Endpoints hold at least.
	Rows int64 `json:"rows,omitempty"`
}

func (s scan) digest() [32]byte { return sha256.Sum256([]byte(s.zone + "\x00" + s.sql())) }

func (s scan) Splits(ctx context.Context, options pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		if options.DryRun || s.table.dialect.plansLate {
			yield(pushdown.Split{Data: json.RawMessage("{}")}, nil)
			return
		}
		ctx := ctx
		if query := options.Snapshot; query != nil && query.Lease > 0 && s.table.dialect.isGateway {
			ctx = metadata.AppendToOutgoingContext(ctx, "flightgate-lease", query.Lease.String())
		}
		whole, err := s.plan(ctx)
		if err != nil {
			yield(pushdown.Split{}, err)
			return
		}
		for i, part := range s.divide(whole) {
			data, err := json.Marshal(part)
			if !yield(pushdown.Split{Group: strconv.Itoa(i), Data: data}, err) {
				return
			}
		}
	}
}

// divide makes a split of each endpoint, if each can be read again. Flight promises
// that only of one with an expiry. Another may be a cursor, which gives a second
// reader what the first has left, and ends well.
func (s scan) divide(whole splitData) (parts []splitData) {
	switch {
	case len(whole.Endpoints) == 0:
		return nil
	case !s.table.dialect.isGateway && slices.ContainsFunc(whole.Endpoints, func(e endpoint) bool { return e.Expires.IsZero() }):
		whole.Once = rand.Text()
		s.table.source.unread.Put(whole.Once, struct{}{}, 0)
		return []splitData{whole}
	case len(whole.Endpoints) == 1 || s.grouped || s.query.Limit() != nil: // an exact answer is one split
		return []splitData{whole}
	}
	for _, e := range whole.Endpoints {
		parts = append(parts, splitData{Statement: whole.Statement, Endpoints: []endpoint{e}})
	}
	return parts
}

func (s scan) plan(ctx context.Context) (splitData, error) {
	info, endpoints, err := s.table.source.plan(s.table.dialect.withSettings(ctx, s.zone), execute(s.sql()))
	if err != nil {
		return splitData{}, s.refused(ctx, err)
	}
	digest := s.digest()
	whole := splitData{Statement: digest[:12], Endpoints: endpoints}
	if info.TotalRecords > 1 { // some servers say 0 or 1 when they do not know
		whole.Rows = info.TotalRecords
	} else if s.oneRow && s.filters == 0 && s.query.Limit() == nil {
		whole.Rows = 1
	}
	if len(endpoints) == 0 && whole.Rows > 0 {
		return whole, s.table.short(0, whole.Rows)
	}
	// Each stream's schema is checked too, so a plan may leave its own out.
	if schema, err := decodeSchema(info.Schema); err == nil && schema.NumFields() > 0 {
		return whole, s.check(schema)
	}
	return whole, nil
}

// refused doubts the cache when the upstream fails a statement, as a table or
// column may have gone.
func (s scan) refused(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		s.table.source.forget()
	}
	return err
}

func (s scan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	var data splitData
	err := json.Unmarshal(split.Data, &data)
	switch digest := s.digest(); {
	case err != nil:
	case data.Endpoints != nil && !bytes.Equal(data.Statement, digest[:12]):
		err = s.table.changed("the split answers another statement")
	case data.Endpoints == nil, data.Once != "" && !s.table.source.unread.Remove(data.Once):
		data, err = s.plan(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A gateway serves two of a query's endpoints at a time on each connection.
	return newReader(s, s.table.source.read(ctx, data.Endpoints, s.table.dialect.isGateway, options), data.Rows), nil
}
