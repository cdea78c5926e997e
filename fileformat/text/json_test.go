package text

import (
	"strings"
	"testing"

	"flightgate/pushdown"
)

func TestJSONAsPeopleSaveIt(t *testing.T) {
	const one, two = `{"id":1,"day":"2024-01-15","o":{"x":[1,2.5]}}`, `{"id":2,"day":"2024-02-03","o":null}`
	const want = `id BIGINT, day DATE, o STRUCT("x" DOUBLE[])` + "\n1|2024-01-15|{\"x\":[1,2.5]}\n2|2024-02-03|∅"
	pretty := strings.NewReplacer("{", "{\r\n ", ",", ",\r\n ", "}", "\r\n}")
	for _, content := range []string{
		one + "\n" + two, "\ufeff" + one + "\r\n \r\n" + two + "\r\n", one + "\r" + two, one + two, "// note\n" + one + ",\n" + two,
		"[" + one + "," + two + "]", "[\n" + one + ",\n" + two + ",\n]\n", pretty.Replace("[" + one + "," + two + "]"), pretty.Replace(one + two),
		encode(t, utf16LE, "\ufeff"+one+two), one + `{"DAY":"2024-02-03","Id":2}`,
		strings.NewReplacer("2024-01-15", "15/01/2024", "2024-02-03", "03/02/2024").Replace(one + two),
	} {
		jsonTable(content).expect(t, want)
	}
}

func TestJSONTypes(t *testing.T) {
	jsonTable(`{"a":"1","b":1,"c":[1],"d":null,"e":""}`, `{"a":"02","b":"x","c":{"k":1},"f":true}`).
		expect(t, "a VARCHAR, b VARCHAR, c JSON, d VARCHAR, e VARCHAR, f BOOLEAN\n1|1|[1]|∅||∅\n02|x|{\"k\":1}|∅|∅|true")
	jsonTable(`{"a": NaN, "b":Infinity,"c":-inf, "d":"x\"]", "e":[ [], [true] ], "f":nan}`).
		expect(t, "a DOUBLE, b DOUBLE, c DOUBLE, d VARCHAR, e BOOLEAN[][], f DOUBLE\nNaN|+Inf|-Inf|x\"]|[[],[true]]|NaN")
	jsonTable(`{"a":18446744073709551615,"b":1,"c":1}{"a":2,"b":"n/a","c":"2"}`).expect(t, "a DECIMAL(38,0), b BIGINT, c BIGINT\n18446744073709551615|1|1\n2|∅|2")
	jsonTable(`{"e":"trade","E":17,"k":{"t":1,"T":2}}{"E":18}`).
		expect(t, `e VARCHAR, E_1 BIGINT, k STRUCT("t" BIGINT, "T_1" BIGINT)`+"\ntrade|17|{\"T_1\":2,\"t\":1}\n∅|18|∅")
	jsonTable(`{"E":"x","e":1}`).as("e INT").expect(t, "e INTEGER\n1")
	jsonTable(`{"":1,"a":"-"}`).with("nullstr", "-").expect(t, "column0 BIGINT, a VARCHAR\n1|∅")
	jsonTable(`[1, 2]`).expect(t, "value BIGINT\n1\n2")
	jsonTable(`[]`, "").expect(t, "value VARCHAR")
	jsonTable(`{"d":0.12345678901234567890123,"m":{"k":"7"},"other":1}`).as("d DECIMAL(30,23), m MAP<STRING, INT>").
		expect(t, "d DECIMAL(30,23), m MAP(VARCHAR, INTEGER)\n0.12345678901234567890123|[{\"key\":\"k\",\"value\":7}]")
	jsonTable("{\"a\":[1],\"b\":1}\n{\"a\":[2,\n{\"a\":[3,4.5]}\n{\"a\":[5],\"b\":\"x\"}\n{\"a\":[6]}\n").with("ignore_errors", "true").as("a INT[], b INT").
		expect(t, "a INTEGER[], b INTEGER\n[1]|1\n[6]|∅")
}

func TestJSONFaults(t *testing.T) {
	jsonTable(`{"a":1}{"a":2}{"a":"oops"}`).refuse(t, bad, `"oops"`, "types", "nullstr")
	jsonTable(`{"a":`+strings.Repeat("9", 39)+"}").refuse(t, bad, `column "a"`, "types")
	jsonTable(`{"a":1e400}`).refuse(t, bad, `column "a"`, "types")
	jsonTable(`{"a":1,"a":2}`).refuse(t, bad, "twice")
	jsonTable("{\"a\":1}\n{\"a\":\n{}").refuse(t, bad, "line 2", "not valid JSON")
	jsonTable("[{\"a\":1},\n{\"a\":2}").refuse(t, pushdown.DataLoss, "line 2", "cut short")
	jsonTable("[{\"a\":1},\n{\"a\":").refuse(t, pushdown.DataLoss, "line 2", "cut short")
	jsonTable(strings.Repeat(`{"a":`, 100000)).refuse(t, pushdown.ResourceExhausted, "limit of 64")
}
