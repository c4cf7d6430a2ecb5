//go:build browser

package ui_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is a headless Chromium. Its test fails on any error in the console, where the browser also
// reports what the content security policy refuses.
type tab struct {
	*world
	ctx context.Context
}

// open takes parts of the console's errors that the test means to cause.
func (w *world) open(address string, expected ...string) *tab {
	w.Helper()
	chromium, err := exec.LookPath("chromium")
	w.check(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.WindowSize(1400, 1000),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	limited, stop := context.WithTimeout(context.WithoutCancel(w.Context()), 5*patience)
	browser, quit := chromedp.NewExecAllocator(limited, options...)
	ctx, closeTab := chromedp.NewContext(browser)
	b := &tab{w, ctx}

	var watching sync.WaitGroup
	w.Cleanup(func() {
		closeTab()
		quit()
		stop()
		watching.Wait()
	})
	console := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range console {
			isBad := message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException || message.Source == "security"
			if err == nil && isBad && !slices.ContainsFunc(expected, func(part string) bool { return strings.Contains(message.Text, part) }) {
				w.Errorf("the console says: %s (%s:%d)", message.Text, message.URL, message.Line+1)
			}
		}
	})
	b.do(chromedp.Navigate(address))
	return b
}

func (w *world) signIn(page, token string, expected ...string) *tab {
	w.Helper()
	b := w.open(w.url+"/#"+page, expected...)
	b.sees("h1", "Sign in")
	b.press(token + kb.Enter)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

func (b *tab) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) eval(format string, args ...any) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	b.check(err)
	return value
}

// visible is a script's list of the elements in sight that match a selector.
func visible(selector string) string {
	return "[...document.querySelectorAll(" + quoted(selector) + ")].filter((e) => e.checkVisibility())"
}

func (b *tab) text(selector string) string {
	b.Helper()
	return b.eval(`%s.map((e) => e.innerText).join("\n")`, visible(selector))
}

func (b *tab) await(selector, what string, holds func(text string) bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); !holds(b.text(selector)); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s never %s. The page:\n%s", selector, what, b.text("body"))
		}
	}
}

func (b *tab) sees(selector, part string) {
	b.Helper()
	b.await(selector, "showed "+part, func(text string) bool { return strings.Contains(text, part) })
}

func (b *tab) seesNo(selector string) {
	b.Helper()
	b.await(selector, "went", func(text string) bool { return text == "" })
}

// activate works a button or a link from the keyboard.
func (b *tab) activate(label string) {
	b.Helper()
	control := fmt.Sprintf("%s.find((e) => e.innerText === %[2]s || e.ariaLabel === %[2]s)", visible("button, a"), quoted(label))
	b.until("there is a control "+label, func() bool { return b.eval("(%s?.focus(), document.activeElement === %[1]s)", control) == "true" })
	b.press(kb.Enter)
}

// choose sets the first list with a label.
func (b *tab) choose(label, value string) {
	b.Helper()
	list := fmt.Sprintf("%s.find((e) => e.previousSibling?.textContent === %q)", visible("select"), label)
	b.eval(`Object.assign(%s, {value: %q}).dispatchEvent(new Event("change"))`, list, value)
}

// ask sends a question from the chat page, and returns the run with which the agent answers it.
func (b *tab) ask(question string) *agentRun {
	b.Helper()
	b.sees(".composer", "Send")
	b.press(question + kb.Enter)
	return b.asked()
}
