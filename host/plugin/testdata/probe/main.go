// Command probe is a plugin that does whatever an action's chat names, well or badly.
package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() {
	serve.Register(func(settings sdk.Settings) sdk.Adapter {
		if settings["greeting"] == "crash" {
			panic("cannot start")
		}
		return &probe{greeting: settings["greeting"], instance: rand.Text()}
	})
}

// linger keeps the process alive after its host has gone.
var linger bool

func main() {
	serve.Main()
	if linger {
		time.Sleep(10 * time.Minute)
	}
}

// version is patched in the built code, to make a second version without a second build.
var version = "probe-version-A"

type probe struct {
	greeting, instance string
	unwound, requests  int
	hoard              [][]byte
}

func (p *probe) Edit(c *sdk.Call, a *abi.Action) *abi.Result {
	body := sdk.Object().ID("chat_id", a.Conversation.Chat).ID("message_id", a.Message.Id).Text("text")
	return sdk.API{Problem: []string{"ok"}, Classify: classify}.Do(c, sdk.Request("api", "POST", "/edit", body))
}

func classify(r *abi.Response) *abi.Result {
	if trouble := sdk.Trouble(r); trouble != nil {
		return trouble
	}
	return sdk.Done()
}

func (p *probe) Send(c *sdk.Call, a *abi.Action) *abi.Result {
	argument := a.Conversation.Thread
	number, _ := strconv.Atoi(argument)
	switch a.Conversation.Chat {
	case "greet":
		return sdk.Sent(p.greeting + string(c.Checkpoint))
	case "instance":
		return sdk.Sent(p.instance)
	case "clock":
		return sdk.Sent(strconv.FormatInt(time.Now().Unix(), 10))
	case "relay":
		first := c.HTTP(&abi.Request{Path: argument})
		second := c.HTTP(&abi.Request{Path: string(first.Body)})
		return &abi.Result{Message: &abi.Message{Id: string(second.Body)}, Detail: version}
	case "reusable":
		for range number {
			p.requests++
			c.HTTP(&abi.Request{Path: strconv.Itoa(p.requests)})
		}
		p.requests++
		status := c.HTTP(&abi.Request{Path: strconv.Itoa(p.requests)}).Status
		return sdk.Reusable(sdk.Sent(strconv.Itoa(int(status))))
	case "fetch":
		return sdk.Sent(c.HTTP(&abi.Request{}).Failure.String())
	case "chatter":
		defer func() { p.unwound++ }()
		for {
			c.HTTP(&abi.Request{})
		}
	case "unwound":
		return sdk.Sent(strconv.Itoa(p.unwound))
	case "checkpoint":
		return &abi.Result{Message: &abi.Message{Checkpoint: make([]byte, number)}}
	case "log":
		for range number {
			c.Infof("a log line")
		}
	case "linger":
		linger = true
	case "print":
		fmt.Println("to stdout")
		fmt.Fprintln(os.Stderr, "to stderr")
	case "environment":
		return sdk.Sent(strings.Join(os.Environ(), " "))
	case "read":
		_, err := os.ReadFile(argument)
		return verdict(err)
	case "write":
		return verdict(os.WriteFile(argument, nil, 0o600))
	case "chmod":
		return verdict(os.Chmod(argument, 0o777))
	default:
		p.misbehave(a.Conversation.Chat)
		return native(a.Conversation.Chat, argument)
	}
	return sdk.Done()
}

func (p *probe) misbehave(how string) {
	switch how {
	case "panic":
		panic("a bug")
	case "exit":
		os.Exit(3)
	case "loop":
		for {
		}
	case "recurse":
		recurse(0)
	case "sleep":
		time.Sleep(time.Hour)
	case "hoard":
		for {
			p.hoard = append(p.hoard, make([]byte, 32<<20))
		}
	case "flood":
		for line := bytes.Repeat([]byte("flood\n"), 100); ; {
			os.Stdout.Write(line)
		}
	}
}

func recurse(depth int) int { return recurse(depth+1) + recurse(depth+2) }

func verdict(err error) *abi.Result {
	if err != nil {
		return sdk.Refused(err.Error())
	}
	return sdk.Done()
}
