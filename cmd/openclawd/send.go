package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/api"
	"github.com/openclawd/openclawd/host/turn"
)

const (
	// One request carries what has come since the last: up to maxPieces reads of standard input.
	maxPieces  = 256
	pieceBytes = 4 << 10
	// signOfLife keeps the turn from being abandoned while its input is silent.
	signOfLife = time.Minute
)

type sendCommand struct {
	daemonFlags
	Thread  string `placeholder:"ID" help:"A thread in the chat."`
	ReplyTo string `placeholder:"ID" help:"A message to reply to."`
	To      string `arg:"" name:"channel:chat" help:"Where to send it, such as telegram:123456, or CHANNEL/ACCOUNT:CHAT."`
}

func (c *sendCommand) Run(ctx context.Context, env *environment) error {
	accountID, chat, _ := strings.Cut(c.To, ":")
	channel, account, _ := strings.Cut(accountID, "/")
	if channel == "" || chat == "" {
		return usageError{fmt.Errorf("%q is not CHANNEL:CHAT, such as telegram:123456", c.To)}
	}
	daemon := c.client(env)
	var started api.Started
	request := api.NewTurn{Channel: channel, Account: account, Chat: chat, Thread: c.Thread, ReplyTo: c.ReplyTo}
	if err := daemon.call(ctx, http.MethodPost, "/v1/turns", request, &started); err != nil {
		return err
	}

	var receipt host.Receipt
	err := daemon.pushText(ctx, started.ID, env.stdin)
	if problem, refused := errors.AsType[*api.Problem](err); err == nil || refused && problem.Status == http.StatusConflict {
		receipt, err = daemon.awaitEnd(ctx, started.ID) // after a conflict it says what ended the turn
	}
	if err == nil {
		if c.JSON {
			err = env.printJSON(receipt)
		}
		return errors.Join(err, undelivered(receipt))
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if stopping := daemon.call(context.WithoutCancel(ctx), http.MethodDelete, turnPath(started.ID), nil, nil); stopping != nil {
		return fmt.Errorf("%w, and the turn %s could not be stopped", err, started.ID)
	}
	return fmt.Errorf("%w, so the turn %s was stopped", err, started.ID)
}

// pushText sends text as it comes, and then the turn's end. Each event is numbered and is repeated
// until the daemon has stored it, so a restart loses and doubles nothing.
func (c *client) pushText(ctx context.Context, id string, source io.Reader) error {
	in := readInput(ctx, source)
	blank, path := true, turnPath(id)+"/events"
	for seq := 1; ; {
		text, err := in.next(ctx)
		blank = blank && strings.TrimSpace(text) == ""
		var event any
		switch {
		case errors.Is(err, io.EOF) && blank:
			return errors.New("standard input has no text")
		case errors.Is(err, io.EOF):
			return c.insist(ctx, http.MethodPost, path, api.Event{Event: turn.Event{Type: turn.Final}, Seq: seq}, nil)
		case err != nil:
			return err
		case text != "":
			event = api.Event{Event: turn.Event{Type: turn.TextDelta, Text: text}, Seq: seq}
			seq++
		}
		if err := c.insist(ctx, http.MethodPost, path, event, nil); err != nil {
			return err
		}
	}
}

// input is standard input in pieces of whole characters.
type input struct {
	pieces chan string
	err    error // why pieces was closed
}

func readInput(ctx context.Context, source io.Reader) *input {
	in := &input{pieces: make(chan string, maxPieces), err: io.EOF}
	go func() {
		defer close(in.pieces)
		reads := bufio.NewScanner(asUTF8(source))
		reads.Buffer(make([]byte, pieceBytes), pieceBytes)
		reads.Split(wholeCharacters)
		for reads.Scan() && ctx.Err() == nil {
			in.pieces <- reads.Text()
		}
		if reads.Err() != nil {
			in.err = fmt.Errorf("standard input: %w", reads.Err())
		}
	}()
	return in
}

// wholeCharacters is a [bufio.SplitFunc] that gives all but a character which is still arriving.
func wholeCharacters(data []byte, last bool) (int, []byte, error) {
	end := 0
	for end < len(data) && (last || utf8.FullRune(data[end:])) {
		r, size := utf8.DecodeRune(data[end:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return 0, nil, errors.New("it is not UTF-8 text")
		}
		end += size
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// next waits for text and returns all that has come, or nothing after a long silence.
func (in *input) next(ctx context.Context) (string, error) {
	select {
	case piece, open := <-in.pieces:
		if !open {
			return "", cmp.Or(ctx.Err(), in.err)
		}
		pieces := []string{piece}
		for range len(in.pieces) {
			pieces = append(pieces, <-in.pieces)
		}
		return strings.Join(pieces, ""), nil
	case <-time.After(signOfLife):
		return "", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
