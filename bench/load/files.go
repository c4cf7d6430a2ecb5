package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"
)

// replayCommand times the daemon's command of that name.
func replayCommand(flags *flag.FlagSet) func() error {
	sizes := countsFlag(flags, "size", "characters in the reply", mediumReply, 100_000, 1_000_000)
	return func() error {
		return compare("`replay`, by characters", *sizes, func(size int, note noter) error {
			return inFolder(func(dir string) error { return replay(filepath.Join(dir, "reply.md"), size, note) })
		})
	}
}

func replay(file string, size int, note noter) error {
	if err := os.WriteFile(file, []byte(writeReply(rand.New(rand.NewPCG(1, 1)), 0, size).text), 0o600); err != nil {
		return err
	}
	for _, channel := range []string{"telegram", "slack", "discord", "whatsapp"} {
		if err := note.time(channel, func() error { return execute("replay", "--channel", channel, file) }); err != nil {
			return err
		}
	}
	return nil
}

// uploadsCommand has replies attach a file, and measures the memory that sending it takes.
func uploadsCommand(flags *flag.FlagSet) func() error {
	sizes := countsFlag(flags, "size", "bytes in the file", 1_000_000, 50_000_000)
	chats := flags.Int("chats", 10, "how many get it at once")
	return func() error {
		return compare(fmt.Sprint(*chats, " uploads at once, by bytes"), *sizes, func(size int, note noter) error {
			return inFolder(func(dir string) error { return upload(filepath.Join(dir, "archive.bin"), size, *chats, note) })
		})
	}
}

func upload(file string, size, chats int, note noter) error {
	if err := os.WriteFile(file, make([]byte, size), 0o600); err != nil {
		return err
	}
	w := newWorld(scenario{chats: chats})
	server := httptest.NewServer(w)
	defer server.Close()
	config := fmt.Sprintf("mediaDirs = [%q]\n", filepath.Dir(file)) + telegramConfig(server.URL) + tokenKey(botToken)
	return withDaemon(config, func(d *daemon) error {
		if err := until("the bot polls", func() bool { return !w.polledAt().IsZero() }); err != nil {
			return err
		}
		time.Sleep(settling)
		cpuBefore, before := d.usage()
		d.peak = before
		err := note.time("Until all are delivered", func() error {
			for _, c := range w.chats[1:] {
				if _, err := d.startTurn(c, object{"type": "final", "mediaUrl": file}); err != nil {
					return err
				}
			}
			return d.until("every turn had ended", func() bool { return d.count("turns") == chats })
		})
		if got := w.uploaded.Load(); err == nil && got < int64(size*chats) {
			err = fmt.Errorf("only %d bytes arrived", got)
		}
		cpu, _ := d.usage()
		note("CPU for each", ms((cpu-cpuBefore)/time.Duration(chats)))
		note("Rise in memory", mb(d.peak-before))
		return err
	})
}
