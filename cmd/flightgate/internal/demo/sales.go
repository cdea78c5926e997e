package demo

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
)

const salesPerDay = 50

var (
	demoYears    = []int{2023, 2024, 2025}
	demoRegions  = []string{"africa", "americas", "asia", "europe"}
	demoProducts = []struct {
		name  string
		cents int64
	}{{"compass", 2450}, {"lantern", 3999}, {"rope", 1275}, {"stove", 6400}, {"tent", 18900}}
)

type sale struct {
	ID       int64  `parquet:"id"`
	Day      int32  `parquet:"day,date"`
	Product  string `parquet:"product,dict"`
	Quantity int32  `parquet:"quantity"`
	Amount   int64  `parquet:"amount,decimal(2:12)"`
}

// salesMaker gives the same rows on every run.
type salesMaker struct {
	random *rand.Rand
	rows   int64
}

// WriteSales makes a file for each year and region, and returns the row count.
func WriteSales(dir string) (int64, error) {
	maker := salesMaker{random: rand.New(rand.NewPCG(1, 2))}
	for _, year := range demoYears {
		for _, region := range demoRegions {
			partition := filepath.Join(dir, fmt.Sprintf("year=%d", year), "region="+region)
			if err := maker.writeYear(partition, year); err != nil {
				return 0, err
			}
		}
	}
	return maker.rows, nil
}

// writeYear puts each month in a row group, for a filter on the day to prune.
func (m *salesMaker) writeYear(dir string, year int) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "part-0.parquet"))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	writer := parquet.NewGenericWriter[sale](file, parquet.Compression(&parquet.Snappy))
	for month := time.January; month <= time.December; month++ {
		if _, err := writer.Write(m.month(year, month)); err != nil {
			return err
		}
		if err := writer.Flush(); err != nil {
			return err
		}
	}
	return writer.Close()
}

func (m *salesMaker) month(year int, month time.Month) []sale {
	var sales []sale
	for day := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); day.Month() == month; day = day.AddDate(0, 0, 1) {
		for range salesPerDay {
			m.rows++
			product, quantity := demoProducts[m.random.IntN(len(demoProducts))], 1+m.random.Int32N(5)
			sales = append(sales, sale{
				ID: m.rows, Day: int32(arrow.Date32FromTime(day)), Product: product.name,
				Quantity: quantity, Amount: product.cents * int64(quantity),
			})
		}
	}
	return sales
}
