package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"flightgate/internal/inference"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

const (
	mainSchema = "main"
	// trustTopicFor is how long a topic is taken to exist. Offsets are never cached.
	trustTopicFor  = 2 * time.Second
	trustPolicyFor = time.Minute
	maxTopicName   = 249
)

type source struct {
	*cluster
	configured map[string]reading
	others     reading
	findings   *inference.Findings

	learnt sync.Map // a topic's name to its facts
}

// facts are what is costly to find out about a topic.
type facts struct {
	id           uuid.UUID
	sample       *textvalue.Profile
	notes        []string // of the findings that inferred allows for
	inferred     *layout
	keepsRecords bool
	policySeen   time.Time
}

// Open returns the topics of the cluster at kafka://HOST:PORT[,HOST:PORT]. It
// connects to nothing, so the cluster may be down.
func Open(url string, options Options) (pushdown.Source, error) {
	seeds, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	s := &source{configured: map[string]reading{}, findings: cmp.Or(options.Findings, inference.NewFindings(""))}
	if s.others, err = (TopicOptions{}).reading(options.Format); err != nil {
		return nil, err
	}
	for name, each := range options.Topics {
		if s.configured[name], err = each.reading(options.Format); err != nil {
			return nil, fmt.Errorf("topic %s: %w", name, err)
		}
	}
	if s.cluster, err = newCluster(seeds, options); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) DefaultSchema() string { return mainSchema }

func (s *source) Tables(ctx context.Context) (tables []pushdown.TableName, err error) {
	names, err := s.topicNames(ctx)
	for _, name := range names {
		tables = append(tables, pushdown.TableName{Schema: mainSchema, Table: name})
	}
	return tables, err
}

func (s *source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	if !pushdown.SameName(name.Schema, mainSchema) || name.Table == "" || len(name.Table) > maxTopicName {
		return nil, s.noTopic(name.Schema + "." + name.Table)
	}
	found, err := s.topic(ctx, name.Table, trustTopicFor)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		found, err = s.topicInAnyCase(ctx, name.Table)
	}
	if err != nil {
		return nil, err
	}
	return s.tableOf(ctx, found)
}

func (s *source) topicInAnyCase(ctx context.Context, name string) (*topic, error) {
	names, err := s.topicNames(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(other string) bool { return !pushdown.SameName(other, name) })
	switch len(names) {
	case 0:
		return nil, s.noTopic(name)
	case 1:
		return s.topic(ctx, names[0], trustTopicFor)
	}
	return nil, invalid("%q may be the topic %s or %s; spell it exactly", name, names[0], names[1])
}

func (s *source) tableOf(ctx context.Context, of *topic) (*table, error) {
	known := facts{id: of.id}
	if stored, ok := s.learnt.Load(of.name); ok && stored.(facts).id == of.id {
		known = stored.(facts)
	}
	if time.Since(known.policySeen) > trustPolicyFor {
		known.keepsRecords, known.policySeen = s.keepsRecords(ctx, of.name), time.Now()
	}
	how, ok := s.configured[of.name]
	if !ok {
		how = s.others
	}
	if how.layout == nil {
		if err := s.infer(ctx, of, how.types, &known); err != nil {
			return nil, err
		}
		how.layout = known.inferred
	}
	s.learnt.Store(of.name, known)
	return &table{source: s, name: of.name, layout: how.layout, keepsRecords: known.keepsRecords}, nil
}

// table is a whole topic as of each scan's planning, or one batch of a stream.
type table struct {
	source       *source
	name         string
	layout       *layout
	keepsRecords bool
	isBatch      bool
	batch        []span
}

func (t *table) Name() pushdown.TableName {
	return pushdown.TableName{Schema: mainSchema, Table: t.name}
}

func (t *table) Schema() *arrow.Schema { return schemaOf(t.layout.columns) }

func (t *table) Hidden() []arrow.Field { return schemaOf(t.layout.hidden).Fields() }

func (t *table) Scan() pushdown.Scan { return t.wholeScan() }

func (t *table) wholeScan() scan { return scan{table: t, columns: t.layout.columns, limit: endless} }

func (t *table) Refresh(context.Context) error {
	t.source.learnt.Delete(t.name)
	t.source.findings.Forget(t.name, func(inference.Finding) bool { return true })
	return nil
}
