package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/api"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/hosting"
)

type tenantCommand struct {
	List   tenantListCommand   `cmd:"" default:"withargs" help:"List the tenants that were made at run time."`
	Set    tenantSetCommand    `cmd:"" help:"Make a tenant, or change its config or quotas."`
	Usage  tenantUsageCommand  `cmd:"" help:"Show what a tenant has used."`
	Erase  tenantEraseCommand  `cmd:"" help:"Stop a tenant, and remove all its data for good."`
	Reseal tenantResealCommand `cmd:"" help:"Encrypt every tenant's config with the first of hosting.keys."`
	Token  struct {
		List   tokenListCommand   `cmd:"" help:"List a tenant's tokens."`
		Create tokenCreateCommand `cmd:"" help:"Make a token, and print it this once."`
		Revoke tokenRevokeCommand `cmd:"" help:"End a token."`
	} `cmd:"" help:"Make, list and revoke a tenant's tokens."`
}

// oneTenant is a command about one tenant.
type oneTenant struct {
	daemonFlags
	Name string `arg:"" help:"The tenant."`
}

func (c oneTenant) path() string { return "/v1/tenants/" + url.PathEscape(c.Name) }

type tenantListCommand struct{ daemonFlags }

func (c *tenantListCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var list api.TenantList
	if err := daemon.call(ctx, http.MethodGet, "/v1/tenants", nil, &list); err != nil {
		return err
	}
	return daemon.report(list, tenantRows(list.Tenants...)...)
}

func tenantRows(tenants ...hosting.Tenant) [][]string {
	rows := [][]string{{"TENANT", "ACCOUNTS", "TURNS", "REQUESTS/S", "STORED MB", "MILLICORES", "PROBLEM"}}
	for _, t := range tenants {
		q := t.Quotas
		rows = append(rows, []string{
			t.Name, fmt.Sprintf("%d of %d", len(t.Accounts), q.Accounts), strconv.Itoa(q.Turns),
			strconv.Itoa(q.RequestsPerSecond), strconv.Itoa(q.StoredMB), strconv.Itoa(q.PluginMillicores), t.Problem,
		})
	}
	return rows
}

type tenantSetCommand struct {
	oneTenant
	File string `arg:"" optional:"" help:"Its config in TOML, or - for standard input. Without it the config stays."`

	Accounts          int `group:"Quotas" placeholder:"N" help:"Accounts."`
	Turns             int `group:"Quotas" placeholder:"N" help:"Turns at once."`
	RequestsPerSecond int `group:"Quotas" placeholder:"N" help:"Requests to the API."`
	StoredMB          int `group:"Quotas" placeholder:"N" help:"Megabytes in the store."`
	PluginMillicores  int `group:"Quotas" placeholder:"N" help:"Thousandths of a core for its plugins."`
}

func (c *tenantSetCommand) Run(ctx context.Context, env *environment) error {
	change := hosting.Change{Quotas: config.Quotas{
		Accounts: c.Accounts, Turns: c.Turns, RequestsPerSecond: c.RequestsPerSecond,
		StoredMB: c.StoredMB, PluginMillicores: c.PluginMillicores,
	}}
	if c.File != "" {
		source, err := c.read(env)
		if err != nil {
			return err
		}
		change.Config = new(string(source))
	}
	daemon := c.client(env)
	var tenant hosting.Tenant
	if err := daemon.call(ctx, http.MethodPut, c.path(), change, &tenant); err != nil {
		return err
	}
	if tenant.Problem != "" {
		return errors.New("the change is stored, and does not run: " + tenant.Problem)
	}
	return daemon.report(tenant, tenantRows(tenant)...)
}

func (c *tenantSetCommand) read(env *environment) ([]byte, error) {
	if c.File == "-" {
		return io.ReadAll(env.stdin)
	}
	return os.ReadFile(c.File)
}

type tenantUsageCommand struct{ oneTenant }

func (c *tenantUsageCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var u host.Usage
	if err := daemon.call(ctx, http.MethodGet, c.path()+"/usage", nil, &u); err != nil {
		return err
	}
	return daemon.report(u, []string{"REQUESTS", "TURNS", "CALLS", "PLUGIN SECONDS", "STORED BYTES"},
		strings.Fields(fmt.Sprintf("%d %d %d %.3f %d", u.Requests, u.Turns, u.Calls, u.PluginSeconds, u.StoredBytes)))
}

type tenantEraseCommand struct {
	oneTenant
	Yes bool `required:"" help:"Confirm that this cannot be undone."`
}

func (c *tenantEraseCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	if err := daemon.call(ctx, http.MethodDelete, c.path(), nil, nil); err != nil {
		return err
	}
	return daemon.report(map[string]string{"erased": c.Name}, []string{"Nothing is left of a tenant named " + c.Name + "."})
}

type tenantResealCommand struct{ daemonFlags }

func (c *tenantResealCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var done api.Resealed
	if err := daemon.call(ctx, http.MethodPost, "/v1/reseal", nil, &done); err != nil {
		return err
	}
	return daemon.report(done, []string{fmt.Sprintf("Every tenant (%d) now needs only the first key.", done.Tenants)})
}

type tokenListCommand struct{ oneTenant }

func (c *tokenListCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var list api.TokenList
	if err := daemon.call(ctx, http.MethodGet, c.path()+"/tokens", nil, &list); err != nil {
		return err
	}
	rows := [][]string{{"ID", "SCOPES", "CREATED", "LABEL"}}
	for _, token := range list.Tokens {
		rows = append(rows, []string{token.ID, strings.Trim(fmt.Sprint(token.Scopes), "[]"), localTime(token.CreatedAt), token.Label})
	}
	return daemon.report(list, rows...)
}

type tokenCreateCommand struct {
	oneTenant
	Scope []hosting.Scope `required:"" enum:"turns,inbox,metrics,admin" help:"What it opens: ${enum}."`
	Label string          `help:"What it is for."`
}

func (c *tokenCreateCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var token hosting.Token
	if err := daemon.call(ctx, http.MethodPost, c.path()+"/tokens", api.NewToken{Label: c.Label, Scopes: c.Scope}, &token); err != nil {
		return err
	}
	return daemon.report(token, []string{token.Secret})
}

type tokenRevokeCommand struct {
	oneTenant
	ID string `arg:"" help:"The token's id, as the list shows it."`
}

func (c *tokenRevokeCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	if err := daemon.call(ctx, http.MethodDelete, c.path()+"/tokens/"+url.PathEscape(c.ID), nil, nil); err != nil {
		return err
	}
	return daemon.report(map[string]string{"revoked": c.ID}, []string{"The token " + c.ID + " no longer works."})
}
