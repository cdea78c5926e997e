package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"iter"
	"strconv"

	"flightgate/pushdown"
)

// splitData is some of the upstream's endpoints, to be read in order.
type splitData struct {
	// Statement is a digest of the SQL that they answer.
	Statement []byte `json:"statement,omitempty"`
	// With no Endpoints, the split is the whole scan, planned when it is opened.
	Endpoints []endpoint `json:"endpoints,omitempty"`
}

func (s scan) digest() [32]byte { return sha256.Sum256([]byte(s.zone + "\x00" + s.sql())) }

func (s scan) Splits(ctx context.Context, options pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		if options.DryRun || s.table.dialect.plansLate {
			yield(pushdown.Split{Data: json.RawMessage("{}")}, nil)
			return
		}
		endpoints, err := s.plan(ctx)
		if err != nil {
			yield(pushdown.Split{}, err)
			return
		}
		digest, each := s.digest(), 1
		if s.groups != nil || s.limit != nil { // an exact answer is one split
			each = len(endpoints)
		}
		for i := 0; i < len(endpoints); i += each {
			data, err := json.Marshal(splitData{digest[:12], endpoints[i : i+each]})
			if !yield(pushdown.Split{Group: strconv.Itoa(i), Data: data}, err) {
				return
			}
		}
	}
}

func (s scan) plan(ctx context.Context) ([]endpoint, error) {
	info, endpoints, err := s.table.source.plan(s.table.dialect.withSettings(ctx, s.zone), execute(s.sql()))
	if err != nil {
		return nil, s.refused(ctx, err)
	}
	// Each stream's schema is checked too, so a plan may leave its own out.
	if schema, err := decodeSchema(info.Schema); err == nil && schema.NumFields() > 0 {
		return endpoints, s.check(schema)
	}
	return endpoints, nil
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
	case data.Endpoints == nil:
		data.Endpoints, err = s.plan(ctx)
	case !bytes.Equal(data.Statement, digest[:12]):
		err = s.table.changed("the split answers another statement")
	}
	if err != nil {
		return nil, err
	}
	// A gateway serves two of a query's endpoints at a time on each connection.
	return newReader(s, s.table.source.read(ctx, data.Endpoints, s.table.dialect.isGateway, options)), nil
}
