// Command load measures the built daemon under many simultaneous replies, beside a bot that only
// copies the model's text into a message. Everything runs on loopback.
//
// "load idle" and "load neighbours" measure hosted tenants instead.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == "baseline" {
		runBaseline(os.Args[2])
	}
	log.SetFlags(0)
	if hosted := map[string]func([]string){"idle": runIdle, "neighbours": runNeighbours}; len(os.Args) > 1 && hosted[os.Args[1]] != nil {
		hosted[os.Args[1]](os.Args[2:])
		return
	}
	binary := flag.String("binary", "bin/openclawd", "the daemon, as `make build` makes it")
	chats := flag.String("chats", "20,100,500,1000", "the numbers of simultaneous replies to try")
	runtime := flag.String("runtime", "wasm", "the plugin's runtime")
	size := flag.Int("size", 2500, "characters in each reply")
	ramp := flag.Duration("ramp", 5*time.Second, "how long the questions take to arrive")
	seed := flag.Uint64("seed", 1, "the seed of the replies")
	flag.Parse()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "chats\tbot\twhole\t429s\tstart ms\tidle MB\tpeak MB\tCPU ms/reply\tratio\tmean staleness ms\tmedian final ms\t")
	for count := range strings.SplitSeq(*chats, ",") {
		n, err := strconv.Atoi(count)
		if err != nil || n < 1 {
			log.Fatalf("-chats: %q is not a number of chats", count)
		}
		load := scenario{chats: n, size: *size, ramp: *ramp, seed: *seed}
		var yardstick time.Duration
		for _, b := range []bot{baselineBot(), daemonBot(*binary, *runtime)} {
			r, err := load.run(b)
			if err != nil {
				log.Fatalf("%s with %d chats: %v", b.name, n, err)
			}
			if yardstick == 0 {
				yardstick = r.cpu
			}
			fmt.Fprintf(table, "%d\t%s\t%d\t%d\t%d\t%d\t%d\t%.1f\t%.2f\t%d\t%d\t\n",
				n, b.name, r.whole, r.refused, r.start.Milliseconds(), r.idleBytes>>20, r.peakBytes>>20,
				r.cpu.Seconds()*1000/float64(n), float64(r.cpu)/float64(yardstick), r.staleness.Milliseconds(), r.final.Milliseconds())
		}
	}
	_ = table.Flush()
}
