package kafka

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tidwall/gjson"

	"flightgate/pushdown"
)

const (
	sampledPartitions = 16
	sampledRecords    = 1000 // of each
	maxFields         = 1000
)

// inferFields samples the oldest records, which replicas are likeliest to agree on.
func (s *source) inferFields(ctx context.Context, name string) ([]arrow.Field, error) {
	sample := (&table{source: s, name: name, layout: rawLayout}).wholeScan()
	sample.limit = sampledRecords
	spans, err := sample.table.spans(ctx)
	if err != nil {
		return nil, err
	}
	var values shape
	for _, each := range spans[:min(len(spans), sampledPartitions)] {
		for !each.isEmpty() {
			err := values.observeAll(sample.read(ctx, each, pushdown.ReadOptions{}))
			if lost, ok := errors.AsType[loss](err); ok && lost.resume > 0 { // retention is at work
				each.From = lost.resume
			} else if each.From = each.To; err != nil {
				return nil, err
			}
		}
	}
	if len(values.names) > maxFields {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the values of topic %s have more than %d fields; declare a schema for it", name, maxFields)
	}
	return values.fields(), nil
}

// shape is what the values seen in one place have in common.
type shape struct {
	seen    sorts
	item    *shape
	names   []string // in the order first seen
	members map[string]*shape
}

// sorts is a set of the sorts of JSON value, null aside.
type sorts int

const (
	booleans sorts = 1 << iota
	integers
	wideIntegers
	fractions
	texts
	lists
	objects
)

// observeAll passes over malformed values, which fail only the queries that read them.
func (s *shape) observeAll(r *reader) (err error) {
	defer func() { err = errors.Join(err, r.Close()) }()
	for {
		records, err := r.nextRecords()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, each := range records {
			if value, err := parseObject(each.value); err == nil {
				s.observe(value, 0)
			}
		}
	}
}

func (s *shape) observe(value gjson.Result, depth int) {
	switch {
	case value.Type == gjson.Null || depth > maxDepth:
	case value.IsBool():
		s.seen |= booleans
	case value.Type == gjson.String:
		s.seen |= texts
	case value.Type == gjson.Number:
		s.seen |= sortOfNumber(value.Raw)
	case value.IsArray():
		if s.seen |= lists; s.item == nil {
			s.item = new(shape)
		}
		for _, item := range value.Array() {
			s.item.observe(item, depth+1)
		}
	default:
		if s.seen |= objects; s.members == nil {
			s.members = map[string]*shape{}
		}
		value.ForEach(func(key, member gjson.Result) bool {
			if s.members[key.Str] == nil {
				name := strings.Clone(key.Str) // so as not to hold the whole fetch
				s.names, s.members[name] = append(s.names, name), new(shape)
			}
			s.members[key.Str].observe(member, depth+1)
			return len(s.names) <= maxFields
		})
	}
}

func sortOfNumber(text string) sorts {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integers
	} else if len(text) <= maxPrecision && !strings.ContainsAny(text, ".eE") {
		return wideIntegers
	}
	return fractions
}

func (s *shape) fields() []arrow.Field {
	fields := make([]arrow.Field, len(s.names))
	for i, name := range s.names {
		fields[i] = s.members[name].field(name)
	}
	return fields
}

// field falls back on JSON, which holds anything.
func (s *shape) field(name string) arrow.Field {
	switch s.seen {
	case booleans:
		return pushdown.Type{Kind: pushdown.Boolean}.Field(name)
	case integers:
		return pushdown.Type{Kind: pushdown.BigInt}.Field(name)
	case wideIntegers, wideIntegers | integers:
		return pushdown.Type{Kind: pushdown.Decimal, Precision: maxPrecision}.Field(name)
	case fractions, fractions | integers:
		return pushdown.Type{Kind: pushdown.Double}.Field(name)
	case texts:
		return textType.Field(name)
	case lists:
		return listField(name, s.item.field(""))
	case objects:
		if s.suitsStruct() {
			return structField(name, s.fields()...)
		}
	}
	return jsonType.Field(name)
}

func (s *shape) suitsStruct() bool {
	distinct := map[string]bool{}
	for _, name := range s.names {
		distinct[pushdown.FoldName(name)] = true
	}
	return len(s.names) > 0 && len(s.names) <= maxFields && len(distinct) == len(s.names) && !distinct[""]
}
