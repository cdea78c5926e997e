package meta

import (
	"testing"
	"time"

	"flightgate/fileformat/parquet/internal/vector"
)

func TestJulianDatesKeepTheirNames(t *testing.T) {
	day := int64(-719164 - 366) // 0000-01-01, which begins a leap year
	for year := 0; day < firstGregorianDay; year++ {
		for month, days := range []int{31, 28 + int(vector.Bit(year%4 == 0)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31} {
			for date := 1; date <= days && day < firstGregorianDay; date, day = date+1, day+1 {
				want := time.Date(year, time.Month(month+1), date, 0, 0, 0, 0, time.UTC)
				if got := day + julianShift(day); got*secondsPerDay != want.Unix() {
					t.Fatalf("day %d became %d, want %s", day, got, want)
				}
			}
		}
	}
}

func TestWallClocksAtAChangeOfOffset(t *testing.T) {
	for clock, hours := range map[string]int64{
		"2024-03-10 01:59:59": -5, "2024-03-10 02:30:00": -5, "2024-03-10 03:00:00": -4,
		"2024-11-03 01:30:00": -4, "2024-11-03 02:00:00": -5,
	} {
		wall, err := time.Parse(time.DateTime, clock)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustLoadZone("America/New_York").offsetOfWall(wall.Unix()); got != hours*3600 {
			t.Errorf("%s has the offset %d, want %d hours", clock, got, hours)
		}
	}
	for name, want := range map[string]int64{"Z": 0, "+8": 28800, "GMT-0530": -19800, "UTC+01:00": 3600, "-7:30:05": -27005} {
		if got, ok := parseOffset(name); !ok || got != want {
			t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
}
