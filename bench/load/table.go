package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// header begins a Markdown table, whose first column is text and whose others are figures.
func header(titles ...any) {
	row(titles...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(titles)-1))
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

// grouped writes a number with commas between its thousands.
func grouped[N int | int64](n N) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func ms(d time.Duration) string {
	if d == 0 { // there was nothing to time
		return "–"
	}
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return grouped(d.Milliseconds()) + " ms"
}

func mb(bytes int64) string { return grouped(bytes>>20) + " MB" }

func percent[N int | time.Duration](part, whole N) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// median is zero if there are no values.
func median[N float64 | time.Duration](values []N) N {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// noter notes one figure of a measurement.
type noter func(title, figure string)

func (note noter) time(title string, work func() error) error {
	began := time.Now()
	err := work()
	note(title, ms(time.Since(began)))
	return err
}

// compare makes a measurement at each size, and prints a table with a column for each.
func compare(title string, sizes []int, measure func(size int, note noter) error) error {
	columns := []any{title}
	var rows [][]any
	for _, size := range sizes {
		columns = append(columns, grouped(size))
		next := 0
		err := measure(size, func(title, figure string) {
			if next == len(rows) {
				rows = append(rows, []any{title})
			}
			rows[next] = append(rows[next], figure)
			next++
		})
		if err != nil {
			return fmt.Errorf("with %d: %w", size, err)
		}
	}
	header(columns...)
	for _, cells := range rows {
		row(cells...)
	}
	return nil
}
