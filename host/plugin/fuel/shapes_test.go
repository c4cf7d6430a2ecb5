package fuel_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/host/plugin/fuel"
	"github.com/openclawd/openclawd/host/plugin/internal/assemble"
)

// dispatching draws a function in the shape that Go gives one. Its parts each fold their number into
// the global and may then jump, until 20 have run.
func dispatching(t *rapid.T) module {
	parts := rapid.IntRange(1, 6).Draw(t, "parts")
	table := rapid.SliceOfN(rapid.ByteRange(0, byte(parts-1)), 1, 8).Draw(t, "table")
	code := slices.Concat([]byte{0x03, 0x40}, bytes.Repeat([]byte{0x02, 0x40}, parts), []byte{0x20, 0, 0x0e, byte(len(table) - 1)}, table)
	for part := range byte(parts) {
		code = append(code, 0x0b, 0x23, 0, 0x41, 7, 0x6c, 0x41, part, 0x6a, 0x20, 0, 0x6a, 0x24, 0)
		if rapid.Bool().Draw(t, "jumps") {
			to := rapid.SampledFrom([]byte{0, 1, 2, 3, 4, 5, 9, 0x7f}).Draw(t, "to") // the last is -1
			label := rapid.ByteRange(0, byte(parts)-part).Draw(t, "label")           // the last is the loop
			code = append(code, 0x20, 1, 0x41, 1, 0x6a, 0x22, 1, 0x41, 20, 0x48, 0x04, 0x40, 0x41, to, 0x21, 0, 0x0c, label, 0x0b)
		}
	}
	m := only(code, []byte{0x0b, 0x23, 0})
	m.Pages, m.Functions[0].Locals = 0, 1
	return m
}

// sameResult runs a module with and without the meter.
func sameResult(t *rapid.T, m module, argument uint64) {
	metered, err := fuel.Inject(m.Bytes(), "env")
	want, _, wantErr := run(m.Bytes(), argument, -1)
	got, _, gotErr := run(metered, argument, -1)
	if err = errors.Join(err, wantErr, gotErr); got != want || err != nil {
		t.Fatalf("got %d, want %d: %v", got, want, err)
	}
}

func TestShortenedJumpsLandWhereTheTableSendsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { sameResult(t, dispatching(t), rapid.Uint64Range(0, 8).Draw(t, "entry")) })
}

func TestAJumpBackwardsStillPaysTheMeter(t *testing.T) {
	m := only([]byte{
		0x03, 0x40, 0x02, 0x40, 0x02, 0x40, 0x20, 0, 0x0e, 1, 0, 1,
		0x0b, 0x41, 1, 0x21, 0, 0x0c, 1,
		0x0b, 0x41, 0, 0x21, 0, 0x0c, 0,
		0x0b, 0x00,
	})
	if _, _, err := run(inject(t, m), 0, 2); !errors.Is(err, errStopped) {
		t.Error(err)
	}
}

// sumOfMemory folds the bytes below its argument into one number.
var sumOfMemory = []byte{
	0x03, 0x40, 0x23, 0, 0x41, 31, 0x6c, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x2d, 0, 0, 0x6a, 0x24, 0, 0x20, 0, 0x0d, 0, 0x0b, 0x23, 0,
}

func TestJoinedDataLeavesMemoryTheSame(t *testing.T) {
	segment := rapid.Custom(func(t *rapid.T) assemble.Segment {
		return assemble.Segment{Address: rapid.Uint32Range(0, 400).Draw(t, "at"), Content: rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "bytes")}
	})
	rapid.Check(t, func(t *rapid.T) {
		m := only(sumOfMemory)
		m.Pages, m.Data = 1, rapid.SliceOfN(segment, 0, 6).Draw(t, "data")
		sameResult(t, m, 500)
	})
}

func TestNeighbouringDataIsJoined(t *testing.T) {
	m := only(sumOfMemory)
	m.Data = []assemble.Segment{{Address: 14, Content: []byte("two")}, {Address: 9, Content: []byte("one")}}
	if !bytes.Contains(inject(t, m), []byte("one\x00\x00two")) {
		t.Error("the segments are still apart")
	}
}
