// Command chat makes the terminal a user of the mychat simulator. It sends each line that is typed,
// and prints the bot's messages each time that they change.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	platform "github.com/openclawd/openclawd/internal/scaffold/mychat/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() {
	ctx := context.Background()
	client := must(platform.New().Start(ctx))
	settings := must(client.Profile(ctx)).Variants[0].Settings
	fmt.Println("[channels.mychat]")
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Printf("%s = %q\n", name, settings[name])
	}
	place := must(client.Open(ctx, sim.Where{}))
	fmt.Printf("\n# You are in the chat %s. Type a line to write to the bot.\n", place.Chat)

	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			must(client.Write(ctx, sim.Post{Text: lines.Text()}))
		}
	}()
	printed := map[string]int{}
	for range time.Tick(100 * time.Millisecond) {
		for _, message := range must(client.State(ctx)).Replies(place) {
			for _, frame := range message.Frames[printed[message.ID]:] {
				fmt.Printf("%s: %s\n", message.ID, frame)
			}
			printed[message.ID] = len(message.Frames)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
