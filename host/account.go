package host

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/inbound"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/store"
)

// closeTimeout bounds the last writes of an account that is closing.
const closeTimeout = 5 * time.Second

// account is one identity on one platform. It outlives reloads, and with it its turns and budgets.
type account struct {
	tenant  *Tenant
	id      string
	log     *slog.Logger
	journal *store.Journal
	budgets *delivery.Budgets
	setup   atomic.Pointer[setup]
	open    atomic.Int64 // its turns, waiting or running

	mu            sync.Mutex
	conversations map[place]*conversation

	pairingMu sync.Mutex
	pairings  inbound.Pairings

	failures recentFailures

	placement string // also the id of its webhook: unguessable, and the same at every start
	phases           // each ends with the host's, or sooner if the account moves to another node
}

// setup is the part of an account that a reload replaces.
type setup struct {
	*config.Account
	link      *link
	secrets   *redact.Set
	mediaDirs []string
	logText   bool
	// removed says that the config no longer has the account, which stays only for its open turns.
	removed bool
}

// openAccount reads what the store has of an account. It does nothing until it is given a setup.
func (t *Tenant) openAccount(ctx context.Context, id string) (*account, []*store.OpenTurn, error) {
	a := &account{
		tenant: t, id: id, log: t.log.With("account", id),
		budgets: delivery.NewBudgets(nil, 0), conversations: map[place]*conversation{},
	}
	a.placement = t.Placement(id)
	if _, err := a.store().State.GetJSON(ctx, a.key("pairings"), &a.pairings); err != nil {
		return nil, nil, err
	}
	journal, unfinished, err := a.store().Journal(ctx, a.key())
	if a.journal = journal; err == nil {
		a.begin(&t.host.phases)
	}
	return a, unfinished, err
}

func (a *account) store() *store.Store { return a.tenant.host.Store }

// delivery is what a new turn of the account is made with.
func (a *account) delivery() delivery.Account {
	s := a.setup.Load()
	return delivery.Account{Manifest: s.Manifest, Budgets: a.budgets, Secrets: s.secrets}
}

// withLink runs use with the current link, which stays open meanwhile.
func (a *account) withLink(use func(*link)) error {
	var tried *link
	for l := a.setup.Load().link; l != tried; tried, l = l, a.setup.Load().link {
		if l.acquire() {
			defer l.release()
			use(l)
			return nil
		}
	}
	return Errorf(ErrUnavailable, "the account %s is closed", a.id)
}

// ready says why the account takes no new turn, if it does not.
func (a *account) ready() error {
	if err := a.tenant.host.Ready(); err != nil {
		return err
	}
	if a.accepting.Err() != nil {
		return elsewhere(a.id)
	}
	return cmp.Or(a.hasRoom(maxOpenTurns), a.tenant.hasTurnRoom(0), a.tenant.hasStoreRoom())
}

// canAnswer is ready with a margin, in which commands work and a question can be told to wait.
func (a *account) canAnswer() error {
	if err := cmp.Or(a.accepting.Err(), a.store().Writable()); err != nil {
		return Errorf(ErrUnavailable, "%v", err)
	}
	return cmp.Or(a.hasRoom(maxOpenTurns+maxOpenTurns/10), a.tenant.hasTurnRoom(MaxQueuedTurns))
}

func (a *account) hasRoom(turns int64) error {
	if err := a.journal.Err(); err != nil {
		return Errorf(ErrUnavailable, "%v", err)
	}
	if a.open.Load() >= turns {
		return Errorf(ErrBusy, "the account %s has reached its limit of %d open turns", a.id, maxOpenTurns)
	}
	return nil
}

func (a *account) close() {
	l := a.setup.Load().link
	l.stopListening()
	if a.tenant.Hosted() {
		go l.close() // its own server could drag a download out, and with it everybody's reloads
	} else {
		l.close()
	}
	a.end()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := a.journal.Close(ctx); err != nil {
		a.log.Error("the last records could not be stored", "error", err)
	}
}

// AccountStatus is how an account is doing.
type AccountStatus struct {
	Config     *config.Account
	Health     channel.Health
	Plugin     plugin.Stats
	OpenTurns  int
	WebhookURL string // empty without a public URL, or for a plugin that takes no webhooks
}

func (a *account) status() AccountStatus {
	s := a.setup.Load()
	status := AccountStatus{
		Config: s.Account, Health: s.link.channel.Health(), Plugin: s.link.supervisor.Stats(), OpenTurns: int(a.open.Load()),
	}
	if s.Manifest.Webhook != nil {
		status.WebhookURL = s.link.webhookURL
	}
	return status
}
