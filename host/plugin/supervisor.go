package plugin

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/abi"
)

const (
	// maxOpenOperations bounds what one account's plugin has to remember. Further ones wait.
	maxOpenOperations = 1024
	// idleAfter is how long an unused instance is kept. Starting another takes milliseconds.
	idleAfter = 2 * time.Minute

	// The first failure costs no wait. Later ones double it, until an instance lasts for steadyAfter.
	firstBackOff = 100 * time.Millisecond
	maxBackOff   = 30 * time.Second
	steadyAfter  = time.Minute
)

// Supervisor runs one account's plugin. It starts an instance when there is work, drops it when
// there is none, and replaces it when it fails.
type Supervisor struct {
	loader  *Loader
	name    string
	runtime string // as asked for
	account []byte
	log     *slog.Logger
	output  *guestLog
	slots   chan struct{}
	lastOp  atomic.Uint64

	mu        sync.Mutex
	code      *code              // nil once closed
	current   *instance          // takes new operations; nil if there is none
	instances map[*instance]bool // the current one, and those still finishing operations
	idle      *time.Timer
	backOff   time.Duration
	notBefore time.Time
	changed   chan struct{} // closed when code changes, to end a back-off early
	restarts  int
	pastCPU   time.Duration
}

// Stats is what a supervisor's plugin has cost so far.
type Stats struct {
	Runtime  string
	Live     bool // an instance is ready for new operations
	Restarts int  // instances that failed or were killed
	CPU      time.Duration
}

func newSupervisor(l *Loader, name, runtime string, code *code, account *abi.Account, log *slog.Logger) *Supervisor {
	log = log.With("plugin", name)
	return &Supervisor{
		loader:    l,
		name:      name,
		runtime:   runtime,
		account:   encode(&abi.HostFrame{Body: &abi.HostFrame_Account{Account: account}}),
		log:       log,
		output:    newGuestLog(log),
		slots:     make(chan struct{}, maxOpenOperations),
		code:      code,
		instances: map[*instance]bool{},
		changed:   make(chan struct{}),
	}
}

// Swap sends new operations to another version of the plugin, while open ones finish on the old.
// The replacement must first start and accept the account; if it does not, nothing changes.
func (s *Supervisor) Swap(ctx context.Context, p *Package) error {
	if p.Manifest.Name != s.name {
		return &Error{s.name, Operator, fmt.Errorf("it cannot be replaced by a plugin named %s", p.Manifest.Name)}
	}
	code, err := s.loader.prepare(ctx, p, s.runtime)
	if err != nil {
		return err
	}
	s.mu.Lock()
	in := s.newInstance(code)
	in.users++
	s.mu.Unlock()
	defer s.release(in)

	interrupt := context.AfterFunc(ctx, func() { in.cancel(ctx.Err()) })
	if err := in.start(); err != nil {
		in.failed(err)
	}
	if !interrupt() {
		in.cancel(ctx.Err())
	}
	return s.promote(in)
}

// promote makes a started instance the current one, and its code the supervisor's.
func (s *Supervisor) promote(in *instance) error {
	s.mu.Lock()
	if s.code == nil {
		in.cancel(ErrClosed)
	}
	if err := context.Cause(in.ctx); err != nil {
		s.mu.Unlock()
		s.loader.release(in.code)
		return err
	}
	s.setCode(in.code)
	s.backOff, s.notBefore = 0, time.Time{}
	old := s.current
	s.current = in
	s.unlockAndReap(old)
	return nil
}

// Kill drops the current instance as a trap would, failing its open operations, but with no back-off.
func (s *Supervisor) Kill() {
	s.mu.Lock()
	in := s.current
	if in != nil {
		in.cancel(ErrKilled)
		s.current = nil
		s.restarts++
	}
	s.unlockAndReap(in)
}

// Close stops every instance and fails their open operations.
func (s *Supervisor) Close() {
	s.mu.Lock()
	if s.code != nil {
		s.setCode(nil)
	}
	if s.idle != nil {
		s.idle.Stop()
	}
	for in := range s.instances {
		in.cancel(ErrClosed)
	}
	in := s.current
	s.current = nil
	s.unlockAndReap(in)
	s.loader.forget(s)
}

// Stats reports on all of the supervisor's instances, past and present.
func (s *Supervisor) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Live: s.current != nil, Restarts: s.restarts, CPU: s.pastCPU}
	if s.code != nil {
		stats.Runtime = s.code.runtime
	}
	for in := range s.instances {
		stats.CPU += in.cpu()
	}
	return stats
}

func (s *Supervisor) setCode(code *code) {
	s.loader.release(s.code)
	s.code = code
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Supervisor) newInstance(code *code) *instance {
	s.loader.retain(code)
	in := &instance{code: code, account: s.account, log: s.output, born: time.Now(), expected: map[uint64]*step{}}
	in.memos.byAction = map[string]*memo{}
	in.ctx, in.cancel = context.WithCancelCause(context.Background())
	in.failed = func(err error) { s.fail(in, err) }
	s.instances[in] = true
	return in
}

// acquire takes a slot and the current instance, both of which the caller must give back.
func (s *Supervisor) acquire(ctx context.Context) (*instance, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	in, err := s.awaitInstance(ctx)
	if err != nil {
		<-s.slots
	}
	return in, err
}

func (s *Supervisor) awaitInstance(ctx context.Context) (*instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.current == nil {
		switch wait := time.Until(s.notBefore); {
		case s.code == nil:
			return nil, ErrClosed
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case wait <= 0:
			s.current = s.newInstance(s.code)
		default:
			changed := s.changed
			s.mu.Unlock()
			select {
			case <-time.After(wait):
			case <-changed:
			case <-ctx.Done():
			}
			s.mu.Lock()
		}
	}
	s.current.users++
	return s.current, nil
}

func (s *Supervisor) release(in *instance) {
	s.mu.Lock()
	if in.users--; in.users == 0 && in == s.current {
		if s.idle == nil {
			s.idle = time.AfterFunc(idleAfter, s.DropIdle)
		} else {
			s.idle.Reset(idleAfter)
		}
	}
	s.unlockAndReap(in)
}

// DropIdle frees the instance now, unless it has an open operation.
func (s *Supervisor) DropIdle() {
	s.mu.Lock()
	in := s.current
	if in != nil && in.users == 0 {
		s.current, s.backOff = nil, 0
	}
	s.unlockAndReap(in)
}

// fail retires an instance that broke. Only its first failure counts.
func (s *Supervisor) fail(in *instance, cause error) {
	s.mu.Lock()
	if in.ctx.Err() != nil {
		s.mu.Unlock()
		return
	}
	err := blame(s.name, cause)
	in.cancel(err)
	if in == s.current {
		if time.Since(in.born) > steadyAfter {
			s.backOff = 0
		}
		s.log.Error("a plugin's instance failed and will be replaced", "error", err, "wait", s.backOff)
		s.current, s.notBefore = nil, time.Now().Add(s.backOff)
		s.backOff = min(max(2*s.backOff, firstBackOff), maxBackOff)
		s.restarts++
	}
	s.unlockAndReap(in)
}

// unlockAndReap unlocks mu, and then frees the instance if nothing can use it any more.
func (s *Supervisor) unlockAndReap(in *instance) {
	finished := in != s.current && s.instances[in] && in.users == 0
	if finished {
		delete(s.instances, in)
		s.pastCPU += in.cpu()
	}
	s.mu.Unlock()
	if finished {
		in.close()
		s.loader.release(in.code)
	}
}
