package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/inference"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

const (
	sampledPartitions = 16
	sampledRecords    = 1000 // of each
)

// valueOptions take only ISO dates, as a topic has no file whose other values could
// tell the day from the month.
var valueOptions = &textvalue.Options{Dates: textvalue.ISODates}

// infer brings a topic's layout up to date with its findings. It samples the oldest
// records, which replicas are likeliest to agree on.
func (s *source) infer(ctx context.Context, of *topic, types []arrow.Field, known *facts) error {
	if known.sample == nil || len(known.sample.Members) == 0 {
		raw := (&table{source: s, name: of.name, layout: rawLayout}).wholeScan()
		raw.limit = sampledRecords
		spans, err := raw.table.spans(ctx)
		known.sample, known.inferred = &textvalue.Profile{}, nil
		for i := 0; err == nil && i < min(len(spans), sampledPartitions); i++ {
			err = raw.profile(ctx, spans[i], known.sample.Merge)
		}
		if err != nil {
			return err
		}
		s.findings.Forget(of.name, func(f inference.Finding) bool { return f.Origin != of.id.String() })
	}
	var notes []string
	for _, finding := range s.findings.Of(of.name) {
		if finding.Origin == of.id.String() {
			notes = append(notes, finding.Note)
		}
	}
	if known.inferred != nil && slices.Equal(notes, known.notes) {
		return nil
	}
	values, err := textvalue.Infer(known.sample, notes, types, valueOptions)
	if err == nil && len(values.Fields()) > 0 {
		err = checkNames(types, values.Fields())
	}
	if err != nil {
		return fmt.Errorf("topic %s: %w", of.name, err)
	}
	known.inferred, known.notes = jsonLayout(values), notes
	return nil
}

// profile sums up the values of a span. It passes over malformed ones, which fail only the
// queries that read them.
func (s scan) profile(ctx context.Context, left span, add func(*textvalue.Profile)) error {
	for !left.isEmpty() {
		err := s.read(ctx, left, pushdown.ReadOptions{}).profile(add)
		lost, ok := errors.AsType[loss](err)
		if !ok || lost.resume == 0 {
			return err
		}
		left.From = lost.resume // retention is at work
	}
	return nil
}

func (r *reader) profile(add func(*textvalue.Profile)) (err error) {
	defer func() { err = errors.Join(err, r.Close()) }()
	var parser textvalue.Parser
	for {
		records, err := r.nextRecords()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		sample := textvalue.NewSample(valueOptions)
		for _, each := range records {
			if value, err := parseObject(&parser, each.value); err == nil {
				sample.AddJSON(value, 0)
			}
		}
		sample.Study()
		add(sample.Profile(0))
	}
}

// outgrown widens the table for all that the scan would have read, the span that failed
// first. A tail has no end to read to, so its table learns only what it met.
func (s scan) outgrown(ctx context.Context, failed span, cause error) error {
	s.limit = endless
	s.table.layout.values.Learn(ctx, func(ctx context.Context, add func(*textvalue.Profile)) {
		if failed.To == endless {
			return
		}
		spans, _, _ := s.plan(ctx)
		spans = slices.DeleteFunc(spans, func(each span) bool { return each.Partition == failed.Partition })
		for _, each := range append([]span{failed}, spans...) {
			_ = s.profile(ctx, each, add) // a partition's faults are for its readers
		}
	}, func(finding string) { s.record(failed, finding) })
	return inference.Outgrown("%v", cause)
}

func (s scan) record(of span, finding string) {
	s.table.source.findings.Add(s.table.name, inference.Finding{Origin: of.TopicID.String(), Note: finding})
}
