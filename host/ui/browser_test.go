//go:build browser

package ui_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/openclawd/openclawd/host/daemon"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestStartUpPhasesShowUntilTheFirstTextOrTool(t *testing.T) {
	b := newWorld(t).signIn("chat", operatorToken)
	for _, start := range []func(*agentRun){
		func(run *agentRun) { run.say("Hello there. ") },
		func(run *agentRun) { run.startTool("search") },
	} {
		run := b.ask("hello")
		b.sees(".working", "Starting the model")
		run.think("Thinking is no start. ")
		run.status("provisioning_environment")
		b.sees(".working", "Provisioning the environment")
		start(run)
		b.sees(".working", "Working")

		run.status("preparing_workspace")
		run.think("This shows that the status has passed. ")
		b.await(".answer:last-child summary", "showed a second thought", func(text string) bool { return text == "Reasoning\nReasoning" })
		if label := b.text(".working"); label != "Working" {
			t.Errorf("a late status shows as %q", label)
		}
		b.activate("Stop")
		b.seesNo(".working")
	}
}

func TestAPendingApprovalComesBeforeThePhaseAndReachesTheAgent(t *testing.T) {
	b := newWorld(t).signIn("chat", operatorToken)
	for _, answer := range []struct{ button, verdict, sent string }{
		{"Approve", "Approved", `"approved":true`}, {"Deny", "Denied", `"approved":false`},
	} {
		run := b.ask("tidy up")
		run.status("preparing_workspace")
		b.sees(".working", "Preparing the workspace")
		run.askApproval("Delete the logs?")
		b.sees(".working", "Waiting for your approval")
		b.sees(".answer:last-child .approval", "Delete the logs?")

		b.activate(answer.button)
		b.sees(".approval", answer.verdict)
		b.sees(".working", "Preparing the workspace")
		if run = b.asked(); !strings.Contains(run.request, answer.sent) {
			t.Errorf("after %s the agent got %s", answer.button, run.request)
		}
		run.startTool("exec")
		b.sees(".answer:last-child .tool", "running")
		run.endTool("exec")
		b.sees(".answer:last-child .tool", "done")
		run.say("All **tidy**.")
		run.finish()
		b.sees(".answer:last-child strong", "tidy")
	}
}

func TestStopKeepsWhatWasShownAndCancelsTheAgent(t *testing.T) {
	b := newWorld(t).signIn("chat", operatorToken)
	run := b.ask("a story")
	run.say("Once upon a **very long time ")
	b.sees(".answer strong", "very long")
	b.activate("Stop")
	b.sees(".answer", "Stopped")
	b.sees(".answer", "Once upon a")
	b.until("the agent is cancelled", func() bool { return run.ctx.Err() != nil })

	b.ask("another").events <- `{"type": "RUN_ERROR", "message": "no"}`
	b.sees(".answer .alert", "agent")
}

func TestAModelsTextStaysText(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	t.Cleanup(remote.Close)
	script := `<script>document.title = "ran"</script>`
	reply := script + "\n\n<img src=x onerror=alert(1)>\n\n![a cat](" + remote.URL + "/cat.png) [run](javascript:alert(1)) " +
		"[file](data:text/html,x) [write](mailto:a@example.com) The end."

	b := newWorld(t).signIn("chat", operatorToken)
	run := b.ask(script)
	run.say(reply)
	run.finish()
	for _, part := range []string{script, "<img src=x onerror=alert(1)>", "a cat", "The end."} {
		b.sees(".answer", part)
	}
	b.sees(".question", script)
	if links := b.eval("%s.map((a) => a.href)", visible(".answer a")); links != remote.URL+"/cat.png,mailto:a@example.com" {
		t.Errorf("the links are %s", links)
	}

	b.activate("Playground")
	b.sees("h1", "Playground")
	b.choose("Reply", "")
	b.eval(`document.querySelector(".pasted textarea").value = %s`, quoted(reply))
	b.activate("Play this reply")
	b.await(".screen", "showed all in each lane", func(text string) bool { return strings.Count(text, "The end.") == 3 })
	if shown := strings.ReplaceAll(b.text(".screen"), "\u200b", ""); strings.Count(shown, script) != 3 {
		t.Errorf("the lanes show %s", shown)
	}
	if made := b.eval(`document.querySelectorAll("main :is(script, img, a[href^=javascript], a[href^=data])").length`); made != "0" {
		t.Errorf("the reply made %s elements", made)
	}
}

func TestThePolicyRefusesInlineCodeAndHTMLFromStrings(t *testing.T) {
	w := newBareWorld(t)
	b := w.open(w.url, "TrustedHTML", "Content Security Policy")
	b.sees("h1", "Sign in")
	if got := b.eval(`(() => { try { document.body.innerHTML = "<b>" } catch (e) { return e.name } })()`); got != "TypeError" {
		t.Errorf("setting innerHTML gives %s", got)
	}
	if got := b.eval(`(document.body.setAttribute("style", "order: 7"), getComputedStyle(document.body).order)`); got != "0" {
		t.Error("an inline style applies")
	}
}

func TestThePrintedLinkOpensThePlaygroundOnce(t *testing.T) {
	w := newBareWorld(t)
	link := regexp.MustCompile(`http://\S+#\S+`).FindString(w.logged())
	b := w.open(link)
	b.sees(".screen strong", "longer after each failure")
	if address := b.eval("location.href"); address != w.url+"/#playground" {
		t.Errorf("the address is %s", address)
	}
	stored, err := daemon.StoredToken(w.state)
	w.check(err)
	held := b.eval(`sessionStorage.getItem("token")`)
	if held == stored || strings.Contains(w.logged(), held) || strings.Contains(w.logged(), stored) {
		t.Errorf("a token got out: the tab holds %s, and the log is %s", held, w.logged())
	}
	b.activate("Chat")
	b.sees("h1", "No agent is configured")

	w.open(link, "403").sees(".alert", "has been used")
}

func TestThePlaygroundShowsEachFrameAndTheConfig(t *testing.T) {
	b := newWorld(t).signIn("playground", operatorToken)
	const first, last = ".lane:first-child .screen", "Give up in the end"
	b.sees(".config", "[channels.")
	b.choose("Channel", "discord")
	b.sees(".track:first-child", "Discord")
	b.eval(`document.querySelector("[type=range]").focus()`)
	b.press(kb.End)
	stepUntil := func(selector, part string) {
		t.Helper()
		b.until("a step shows "+part, func() bool {
			b.press(kb.ArrowRight)
			return strings.Contains(b.text(selector), part)
		})
	}
	b.await(".screen blockquote", "ended in each lane", func(text string) bool { return strings.Count(text, last) == 3 })
	b.sees(first+" pre", "time.Second << try")

	b.press(kb.Home)
	b.sees(".toggle", "Play")
	b.seesNo(first + " pre")
	stepUntil(first, "longer")
	if shown := b.text(first); strings.Contains(shown, last) {
		t.Errorf("stepping showed no preview before %q", shown)
	}
	b.activate("Play")
	b.sees(first, last)

	b.choose("Mode", "off")
	b.sees(".lane:first-child .path", "final only")
	b.sees(".config:first-child", `streaming.mode = "off"`)

	b.choose("Reply", "tools")
	b.eval(`document.querySelector("[type=range]").focus()`)
	stepUntil(first+" .keys", "Approve")
	stepUntil(first, "38%")
	b.seesNo(first + " .keys")
	b.activate("Remove this channel")
	b.await(".config", "lost Discord's", func(text string) bool { return strings.Count(text, "[channels.") == 2 })
}

func TestAFailedTurnIsRetried(t *testing.T) {
	w := newWorld(t)
	const chat = "5000000001" // which the platform does not know until its user opens it
	w.push(chat, `{"type": "final", "text": "Second time lucky."}`)
	b := w.signIn("operations", operatorToken)
	b.sees(".accounts", "connected")
	b.sees(".failed", "chat not found")
	b.sees(".stats", "1 failed")

	place, err := w.sim.Open(t.Context(), sim.Where{})
	w.check(err)
	b.activate("Retry")
	b.sees(".failed", "None has failed")
	b.sees(".stats", "1 delivered")
	state, err := w.sim.State(t.Context())
	w.check(err)
	if replies := state.Replies(place); len(replies) != 1 || replies[0].Text != "Second time lucky." {
		t.Errorf("the chat has %+v", replies)
	}
}

func TestTheOperatorPairsStrangersStopsTurnsAndSeesPlugins(t *testing.T) {
	w := newWorld(t)
	b := w.signIn("operations", operatorToken)
	b.sees(".accounts", "connected")
	message, err := w.sim.Write(t.Context(), sim.Post{Text: "hello"})
	w.check(err)
	b.activate("Approve " + message.Sender)
	b.sees(".pairings", "approved")
	b.activate("Revoke " + message.Sender)
	b.sees(".pairings", "Nobody")

	w.push(message.Sender, "")
	b.sees(".live", "being written")
	b.activate("Stop")
	b.sees(".live", "None is running")

	b.sees(".plugins", "it is now channels.relay.streaming.chunkMode")
	b.eval(`document.querySelector(".plugin:last-child summary").focus()`)
	b.press(kb.Enter)
	b.sees(".plugin[open]", "plugin approve relay")
	b.sees(".plugin[open]", `It calls "POST /sendMessage"`)
}

func TestATenantSeesOnlyItsOwnAndAStrangerNothing(t *testing.T) {
	b := newWorld(t).signIn("operations", "wrong", "401")
	b.sees(".alert", "The token is not valid")
	b.press(acmeToken + kb.Enter)
	b.sees(".accounts", "No channel is configured")
	b.sees(".plugins", "Telegram")
	if page := strings.ToLower(b.text("body")); strings.Contains(page, "relay") || !strings.Contains(page, "acme") {
		t.Errorf("acme sees %s", page)
	}
}

func TestEveryControlHasANameAndNoPageIsWiderThanAPhone(t *testing.T) {
	b := newWorld(t).signIn("chat", operatorToken)
	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile))
	for page, ready := range map[string]string{"Chat": "Send", "Playground": "Copy", "Operations": "Plugins"} {
		b.activate(page)
		b.sees("main", ready)
		const named = "e.ariaLabel || e.labels?.length || e.matches('a, button') && e.innerText"
		controls := visible("a, button, input, select, textarea")
		if unnamed := b.eval("%s.filter((e) => !(%s)).map((e) => e.outerHTML)", controls, named); unnamed != "" {
			t.Errorf("%s has controls without a name: %s", page, unnamed)
		}
		if width := b.eval("document.documentElement.scrollWidth"); width != "360" {
			t.Errorf("%s is %s wide", page, width)
		}
	}
}
