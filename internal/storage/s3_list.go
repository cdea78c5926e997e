package storage

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"flightgate/pushdown"
)

const (
	maxListedKeys = 5_000_000
	// hadoopMarker ends the empty object that Hadoop leaves for a folder.
	hadoopMarker = "_$folder$"
)

// walk is a recursive listing, made when a folder beneath its top is first listed.
type walk struct {
	once    sync.Once
	folders tree
	err     error
}

type walksKey struct{}

// WithWalk says that every folder beneath these is about to be listed under the
// returned context. A store of objects then lists each one's tree at once.
func WithWalk(ctx context.Context, tops ...string) context.Context {
	walks := make(map[string]*walk, len(tops))
	for _, top := range tops {
		walks[top] = new(walk)
	}
	return context.WithValue(ctx, walksKey{}, walks)
}

// foldersAround lists a folder, or the whole walk that it is part of.
func (b *bucketStore) foldersAround(ctx context.Context, folder, key string) (tree, error) {
	walks, _ := ctx.Value(walksKey{}).(map[string]*walk)
	for top := folder; top != Root; {
		top = path.Dir(top)
		if w := walks[top]; w != nil {
			w.once.Do(func() {
				defer pushdown.Recover(&w.err)
				if key, w.err = b.key(top); w.err == nil {
					w.folders, w.err = b.listKeys(ctx, top, key, nil)
				}
			})
			return w.folders, w.err
		}
	}
	return b.listKeys(ctx, folder, key, new("/"))
}

func (b *bucketStore) listKeys(ctx context.Context, folder, key string, delimiter *string) (tree, error) {
	prefix, folders := asPrefix(key), tree{}
	input := &s3.ListObjectsV2Input{Prefix: &prefix, Delimiter: delimiter}
	for page, err := range b.pages(ctx, input) {
		if err != nil {
			return nil, err
		}
		for _, below := range page.CommonPrefixes {
			page.Contents = append(page.Contents, types.Object{Key: below.Prefix})
		}
		for _, object := range page.Contents {
			if rest, ok := strings.CutPrefix(aws.ToString(object.Key), prefix); ok {
				folders.add(folder, rest, object)
			}
		}
	}
	return folders, nil
}

// page returns the first MaxKeys keys and prefixes of a listing, or without MaxKeys
// all of them, over however many pages the server spreads them.
func (b *bucketStore) page(ctx context.Context, input *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	var all s3.ListObjectsV2Output
	for page, err := range b.pages(ctx, input) {
		if err != nil {
			return nil, err
		}
		all.Contents, all.CommonPrefixes = append(all.Contents, page.Contents...), append(all.CommonPrefixes, page.CommonPrefixes...)
		all.ResultMetadata = page.ResultMetadata
		if input.MaxKeys != nil && len(all.Contents)+len(all.CommonPrefixes) >= int(*input.MaxKeys) {
			break
		}
	}
	return &all, nil
}

// pages follows a listing to its end. Any page may be short or empty, as one that
// covers only delete markers is.
func (b *bucketStore) pages(ctx context.Context, input *s3.ListObjectsV2Input) iter.Seq2[*s3.ListObjectsV2Output, error] {
	return func(yield func(*s3.ListObjectsV2Output, error) bool) {
		location, tokens := b.url(aws.ToString(input.Prefix)), map[string]bool{"": true}
		for keys := 0; keys <= maxListedKeys; {
			page, err := b.listOnce(ctx, input)
			if err != nil {
				yield(nil, err)
				return
			}
			keys += max(len(page.Contents)+len(page.CommonPrefixes), 1)
			if !yield(page, nil) || !aws.ToBool(page.IsTruncated) {
				return
			}
			next := aws.ToString(page.NextContinuationToken)
			if tokens[next] {
				yield(nil, pushdown.Errorf(pushdown.Unavailable, "cannot list %s: the server gave no way to the next page", location))
				return
			}
			input.ContinuationToken, tokens[next] = &next, true
		}
		yield(nil, pushdown.Errorf(pushdown.ResourceExhausted, "%s has over the limit of %d objects; serve a narrower prefix", location, maxListedKeys))
	}
}

// listOnce has keys sent URL-encoded, as XML cannot carry every character.
func (b *bucketStore) listOnce(ctx context.Context, input *s3.ListObjectsV2Input) (page *s3.ListObjectsV2Output, err error) {
	input.Bucket, input.EncodingType = &b.bucket, types.EncodingTypeUrl
	err = b.retrying(ctx, func(a attempt) (err error) {
		page, err = a.client.ListObjectsV2(a.ctx, input, a.options)
		if err == nil && page.IsTruncated == nil && page.Name == nil {
			return errNotS3
		}
		return err
	})
	if err == nil && page.EncodingType == types.EncodingTypeUrl {
		err = decodeKeys(page)
	}
	if err != nil {
		return nil, b.explain(ctx, "list", aws.ToString(input.Prefix), err)
	}
	return page, nil
}

func decodeKeys(page *s3.ListObjectsV2Output) (err error) {
	decode := func(encoded *string) *string {
		key, failure := url.QueryUnescape(aws.ToString(encoded))
		if failure != nil {
			err = errors.Join(errNotS3, failure)
		}
		return &key
	}
	for i, object := range page.Contents {
		page.Contents[i].Key = decode(object.Key)
	}
	for i, below := range page.CommonPrefixes {
		page.CommonPrefixes[i].Prefix = decode(below.Prefix)
	}
	return err
}

// tree holds the entries of each folder that exists, in no order.
type tree map[string][]Entry

// add places an object by the rest of its key, which starts at folder.
func (t tree) add(folder, rest string, object types.Object) {
	if _, known := t[folder]; !known {
		t[folder] = nil
	}
	for rest != "" {
		name, below, isFolder := strings.Cut(rest, "/")
		child := path.Join(folder, name)
		switch {
		case name == "" || name == "." || name == "..":
			t[folder] = append(t[folder], unaddressable(folder, name))
			return
		case !isFolder && strings.HasSuffix(name, hadoopMarker):
			return
		case !isFolder:
			t[folder] = append(t[folder], fileEntry(child, object))
			return
		}
		if _, known := t[child]; !known {
			t[folder], t[child] = append(t[folder], Entry{Object: Object{Path: child}, Name: name, Folder: true}), nil
		}
		folder, rest = child, below
	}
}

// unaddressable stands for the keys that no path can name, so that their table
// fails rather than loses them.
func unaddressable(folder, part string) Entry {
	name := "/" + part
	whole := folder + "/" + name[1:] + "/"
	return Entry{Object: Object{Path: whole}, Name: name, Err: pushdown.Errorf(pushdown.FailedPrecondition,
		`cannot read %q: a part of its key is empty, "." or ".."; rename the objects there`, whole)}
}

func fileEntry(name string, object types.Object) Entry {
	entry := Entry{Name: path.Base(name), Object: Object{
		Path: name, Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified), Version: bareTag(object.ETag),
	}}
	if entry.Version == "" && entry.Size > 0 {
		entry.Err = pushdown.Errorf(pushdown.FailedPrecondition,
			"cannot read %q: the server gives it no ETag, so a change during a query would go unnoticed", name)
	}
	return entry
}

func bareTag(tag *string) string { return strings.Trim(aws.ToString(tag), `"`) }

// entries sorts a folder's entries. An empty object with a folder's own name
// only marks that folder.
func (t tree) entries(folder string) (entries []Entry, found bool) {
	listed, found := t[folder]
	entries = slices.DeleteFunc(slices.Clone(listed), func(entry Entry) bool {
		_, isFolder := t[entry.Path]
		return isFolder && !entry.Folder && entry.Size == 0
	})
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path && a.Folder == b.Folder }), found
}
