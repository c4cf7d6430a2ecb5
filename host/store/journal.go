package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	journalSubjects = "openclawd.journal."
	// commitGap is the shortest time between two commits, unless one turn alone is writing. A sync
	// costs the same for one record as for hundreds, so under load this is what groups them.
	commitGap = 4 * time.Millisecond
	// soloAfter is how many appends in a row make a turn the only writer.
	soloAfter = 8
	// retryEvery is the pause after a commit failed.
	retryEvery = time.Second
	// trimAfter is how soon after a turn has finished its records are dropped.
	trimAfter = 10 * time.Second
)

// ErrTakenOver says that another daemon has written to a journal, so this one no longer may.
var ErrTakenOver = errors.New("another daemon has written to this account's journal")

// Journal holds the records of one account's open turns. Appends from all of them are grouped
// into commits, which reach the disk in order. It is safe for concurrent use.
type Journal struct {
	store   *Store
	subject string
	writer  string // empty unless it has been fenced

	mu       sync.Mutex
	queue    []*Commit          // waiting or being written, oldest first
	first    map[string]*Commit // the first commit of each open turn
	last     uint64             // the sequence of the last commit that is stored
	writing  bool
	wroteAt  time.Time
	trimming *time.Timer
	err      error         // why the oldest commit is not stored yet
	failed   chan struct{} // closed when err is set
	closed   bool

	lastTurn    string // that was appended to
	soloAppends int    // to it, in a row
}

// Commit is a group of appends that are stored together.
type Commit struct {
	journal  *Journal
	data     []byte
	sealed   bool // it is being written, and takes no more
	sequence uint64
	stored   chan struct{}
}

// Append adds records to a turn, opening it if it is new. They are written without delay.
func (j *Journal) Append(turn string, records []byte) *Commit {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.soloAppends++; turn != j.lastTurn {
		j.lastTurn, j.soloAppends = turn, 1
	}
	for flags := byte(0); ; flags = continuesAppend {
		size := min(len(records), maxEntryBytes)
		if size == len(records) {
			flags |= endsAppend
		}
		commit := j.add(entry{flags, turn, records[:size]})
		if j.first[turn] == nil {
			j.first[turn] = commit
		}
		if records = records[size:]; len(records) == 0 {
			return commit
		}
	}
}

// Finish closes a turn, so that it is not found again and its records can be dropped.
func (j *Journal) Finish(turn string) *Commit {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.first, turn)
	j.trimSoon()
	return j.add(entry{flags: finishesTurn, turn: turn})
}

func (j *Journal) add(e entry) *Commit {
	commit := j.newest()
	if commit == nil || commit.sealed || len(commit.data) > maxCommitBytes {
		commit = &Commit{journal: j, stored: make(chan struct{})}
		j.queue = append(j.queue, commit)
	}
	commit.data = e.appendTo(commit.data)
	if !j.writing && !j.closed {
		j.writing = true
		go j.write()
	}
	return commit
}

// newest returns the last commit that is not stored yet, if there is one.
func (j *Journal) newest() *Commit {
	if len(j.queue) == 0 {
		return nil
	}
	return j.queue[len(j.queue)-1]
}

// Wait returns once the commit, and so every earlier one, is on disk. After an error the journal
// keeps trying, so it may yet get there. A nil commit needs no wait.
func (c *Commit) Wait(ctx context.Context) error {
	if c == nil {
		return nil
	}
	for {
		select {
		case <-c.stored:
			return nil
		default:
		}
		failed, err := c.journal.trouble()
		if err != nil {
			return err
		}
		select {
		case <-c.stored:
		case <-failed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Err says why the journal cannot store anything at present, if it cannot.
func (j *Journal) Err() error {
	_, err := j.trouble()
	return err
}

func (j *Journal) trouble() (<-chan struct{}, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failed, j.err
}

// write stores the queue's commits, and ends when there are none.
func (j *Journal) write() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.queue) > 0 && !j.closed {
		pause := commitGap
		switch {
		case j.err != nil:
			pause = retryEvery
		case j.soloAppends >= soloAfter:
			pause = 0
		}
		if wait := time.Until(j.wroteAt.Add(pause)); wait > 0 && (len(j.queue) == 1 || j.err != nil) {
			j.unlocked(func() { time.Sleep(wait) })
		}
		commit, previous := j.queue[0], j.last
		commit.sealed, j.wroteAt = true, time.Now()
		var sequence uint64
		var err error
		j.unlocked(func() { sequence, err = j.publish(commit.data, previous) })
		j.setErr(err)
		if err == nil {
			j.last, j.queue = sequence, j.queue[1:]
			commit.sequence, commit.data = sequence, nil
			close(commit.stored)
		}
		j.closed = j.closed || errors.Is(err, ErrTakenOver)
	}
	j.writing = false
}

func (j *Journal) unlocked(work func()) {
	j.mu.Unlock()
	defer j.mu.Lock()
	work()
}

func (j *Journal) setErr(err error) {
	switch {
	case err != nil && j.err == nil:
		close(j.failed)
	case err == nil && j.err != nil:
		j.failed = make(chan struct{})
	}
	j.err = err
}

// publish stores a commit, provided that the journal's last is still previous.
func (j *Journal) publish(data []byte, previous uint64) (uint64, error) {
	if err := j.store.guard(); err != nil {
		return 0, err
	}
	ctx := context.Background()
	message := &nats.Msg{Subject: j.subject, Data: data}
	if j.writer != "" {
		message.Header = nats.Header{writerHeader: {j.writer}}
	}
	ack, err := j.store.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequencePerSubject(previous))
	if err == nil {
		return ack.Sequence, nil
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		// An earlier attempt may have been stored without our hearing of it.
		var last *jetstream.RawStreamMsg
		if last, err = j.store.journal.GetLastMsgForSubject(ctx, j.subject); err == nil {
			if bytes.Equal(last.Data, data) && last.Header.Get(writerHeader) == j.writer {
				return last.Sequence, nil
			}
			return 0, ErrTakenOver
		}
		if errors.Is(err, jetstream.ErrMsgNotFound) { // it has been erased
			return 0, ErrTakenOver
		}
	}
	return 0, fmt.Errorf("writing to the store: %w", err)
}

func (j *Journal) trimSoon() {
	if j.trimming == nil && !j.closed {
		j.trimming = time.AfterFunc(trimAfter, j.trim)
	}
}

// trim drops the commits before the first that an open turn needs. The last always stays, so that
// the next can name it.
func (j *Journal) trim() {
	j.mu.Lock()
	j.trimming = nil
	keep := j.last
	for _, commit := range j.first {
		if commit.sequence != 0 {
			keep = min(keep, commit.sequence)
		}
	}
	newest := j.newest()
	j.mu.Unlock()
	// A turn that has finished counts as open until that is stored.
	if newest.Wait(context.Background()) == nil && keep > 1 {
		// A failure only leaves the commits for the next time.
		_ = j.store.journal.Purge(context.Background(), jetstream.WithPurgeSubject(j.subject), jetstream.WithPurgeSequence(keep))
	}
}

// Close stores what has been appended, as far as ctx allows, and ends the journal.
func (j *Journal) Close(ctx context.Context) error {
	j.mu.Lock()
	newest := j.newest()
	j.mu.Unlock()
	err := newest.Wait(ctx)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.setErr(errors.New("the journal is closed"))
	if j.trimming != nil {
		j.trimming.Stop()
	}
	return err
}
