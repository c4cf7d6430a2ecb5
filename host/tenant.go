package host

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/openclawd/openclawd/host/agent"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/turn"
)

// Tenant is a set of agents, accounts and turns that sees no other. It is safe for concurrent use.
type Tenant struct {
	Name string
	host *Host
	log  *slog.Logger

	placed          []placed       // in a cluster, all of its accounts; guarded by Host.reconfiguring
	turnLocks       [32]sync.Mutex // see lockTurn
	heldAttachments *semaphore.Weighted

	life    context.Context
	erase   context.CancelFunc
	secrets atomic.Pointer[redact.Set]
	quotas  atomic.Pointer[quotas] // nil unless it is hosted
	meter   meter
	asking  atomic.Int64 // its questions outside any chat

	mu       sync.RWMutex
	config   *config.Tenant
	accounts map[string]*account
	agents   map[string]*sharedAgent
	runs     map[string]*run
	removed  bool // the config no longer has it, and it stays only for its open turns
}

// sharedAgent is an agent that a reload may replace while replies still use it.
type sharedAgent struct {
	inUse
	agent.Agent
	config *config.Agent
}

func (s *sharedAgent) close() { s.retire(func() { _ = s.Close() }) }

func (h *Host) newTenant(name string) *Tenant {
	t := &Tenant{Name: name, host: h, log: h.Log, accounts: map[string]*account{}, runs: map[string]*run{}}
	if name != config.DefaultName {
		t.log = slog.New(tenantLog{h.Log.Handler(), t}).With("tenant", name)
	}
	t.life, t.erase = context.WithCancel(context.Background())
	t.meter.tenant = t
	t.heldAttachments = semaphore.NewWeighted(maxHeldAttachmentBytes)
	return t
}

// Config returns the tenant's config as it is now.
func (t *Tenant) Config() *config.Tenant {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.config
}

// Accounts reports on each account, by id.
func (t *Tenant) Accounts() []AccountStatus {
	var statuses []AccountStatus
	for _, a := range t.allAccounts() {
		statuses = append(statuses, a.status())
	}
	return statuses
}

// Ask puts a request to one of the tenant's agents, outside any chat.
func (t *Tenant) Ask(ctx context.Context, name string, req agent.Request, emit func([]turn.Event)) error {
	if err := t.hasTurnRoom(0); err != nil {
		return err
	}
	t.asking.Add(1)
	defer t.asking.Add(-1)
	defer t.meter.count(Usage{Turns: 1})
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	return t.ask(ctx, name, req, emit)
}

func (t *Tenant) ask(ctx context.Context, name string, req agent.Request, emit func([]turn.Event)) error {
	t.mu.RLock()
	shared := t.agents[name]
	usable := shared != nil && shared.acquire()
	t.mu.RUnlock()
	if !usable {
		return Errorf(ErrNotFound, "there is no agent %q", name)
	}
	defer shared.release()
	return shared.Reply(ctx, req, emit)
}

// KillPlugin drops the running instance of an account's plugin, as a trap would. Another takes its place.
func (t *Tenant) KillPlugin(accountID string) error {
	a, err := t.account(accountID)
	if err != nil {
		return err
	}
	return a.withLink(func(l *link) { l.supervisor.Kill() })
}

func (t *Tenant) allAccounts() []*account {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.SortedFunc(maps.Values(t.accounts), func(a, b *account) int { return strings.Compare(a.id, b.id) })
}

// account finds an account by id. A channel's name will do if the channel has just one.
func (t *Tenant) account(name string) (*account, error) {
	id, err := t.AccountID(name)
	if err != nil {
		return nil, err
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if a := t.accounts[id]; a != nil {
		return a, nil
	}
	return nil, elsewhere(id)
}

func (t *Tenant) allRuns() []*run {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.runs))
}

func (t *Tenant) run(id string) *run {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.runs[id]
}

func (t *Tenant) close() {
	for _, a := range t.allAccounts() {
		a.close()
	}
	for _, shared := range t.agents {
		shared.close()
	}
	t.meter.close()
}
