package pushdown

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func spelt(fields []arrow.Field) string {
	return strings.TrimSuffix(strings.TrimPrefix(TypeName(arrow.Field{Type: arrow.StructOf(fields...)}), "STRUCT("), ")")
}

func TestColumnsAreReadInDuckDBsAndSparksSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"a INT, `b \"c` STRING, \"d;\" STRUCT(x TEXT)[]":       `"a" INTEGER, "b ""c" VARCHAR, "d;" STRUCT("x" VARCHAR)[]`,
		"e ARRAY<STRUCT<y: DECIMAL(5,2)>>, m map<string,long>": `"e" STRUCT("y" DECIMAL(5,2))[], "m" MAP(VARCHAR, BIGINT)`,
		"order timestamp with time zone, größe numeric,":       `"order" TIMESTAMPTZ, "größe" DECIMAL(18,3)`,
	} {
		if fields, err := ParseColumns(text); err != nil || spelt(fields) != want {
			t.Errorf("%s gave %s, %v", text, spelt(fields), err)
		}
	}
	for _, text := range []string{
		"", "a", "a NOSUCH", "a INT, A INT", "a INT[3]", "a BIT", "a INT b INT", "a DECIMAL(39)", "a DECIMAL(2,3)", "a STRUCT()",
		"a INT)), (SELECT (1", "a INT; SELECT 1", `"a INT`, "a TIME WITH TIME ZONE", "a INT" + strings.Repeat("[]", 100), "a " + strings.Repeat("ARRAY<", 1e5),
	} {
		if _, err := ParseColumns(text); CodeOf(err) != InvalidArgument {
			t.Errorf("%.40q gave %v", text, err)
		}
	}
}

func FuzzParseColumns(f *testing.F) {
	f.Add("a INT, \"b\" STRUCT(x DECIMAL(5,2), `y` MAP<TEXT, TIMESTAMP(3)>)[]")
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := ParseColumns(text)
		if err != nil {
			return
		}
		if again, err := ParseColumns(spelt(fields)); err != nil || spelt(again) != spelt(fields) {
			t.Errorf("%s read back as %s, %v", spelt(fields), spelt(again), err)
		}
	})
}
