package partitioning

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flightgate/pushdown"
)

func TestPackKeepsOrderAndGroups(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var splits []pushdown.Split
		groups := rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(0, 1000), 1, 3), 0, 20).Draw(t, "groups")
		for group, sizes := range groups {
			for _, size := range sizes {
				splits = append(splits, pushdown.Split{Group: fmt.Sprint(group), Bytes: size})
			}
		}
		limit := rapid.IntRange(0, 24).Draw(t, "limit")
		endpoints := Pack(splits, limit)
		if want := max(1, min(limit, len(groups))); len(endpoints) != want {
			t.Fatalf("%d endpoints, want %d", len(endpoints), want)
		}
		if got := slices.Concat(endpoints...); !reflect.DeepEqual(got, splits) {
			t.Fatalf("the endpoints hold %v, want %v", got, splits)
		}
		for i, endpoint := range endpoints[1:] {
			if previous := endpoints[i]; previous[len(previous)-1].Group == endpoint[0].Group {
				t.Fatalf("group %s spans two endpoints", endpoint[0].Group)
			}
		}
	})
}
