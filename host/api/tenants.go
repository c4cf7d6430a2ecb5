package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/hosting"
)

func (s *server) tenantRoutes(api huma.API) {
	route(api, op("GET /v1/usage", "usage", "Read what the token's tenant has used"), ownUsage)
	route(api, op("GET /v1/tenants", "listTenants", "List hosted tenants"), s.listTenants)
	route(api, op("PUT /v1/tenants/{name}", "putTenant", "Make or change a hosted tenant"), s.putTenant)
	route(api, op("GET /v1/tenants/{name}", "getTenant", "Describe a hosted tenant"), s.getTenant)
	route(api, op("DELETE /v1/tenants/{name}", "eraseTenant", "Stop a tenant and erase all its data"), s.eraseTenant)
	route(api, op("GET /v1/tenants/{name}/usage", "tenantUsage", "Read what a hosted tenant has used"), s.tenantUsage)
	route(api, op("GET /v1/tenants/{name}/tokens", "listTokens", "List a tenant's tokens"), s.listTokens)
	route(api, op("POST /v1/tenants/{name}/tokens", "createToken", "Make a token").creates(), s.createToken)
	route(api, op("DELETE /v1/tenants/{name}/tokens/{id}", "revokeToken", "Revoke a token"), s.revokeToken)
	route(api, op("POST /v1/reseal", "reseal", "Encrypt every hosted tenant's config with the first key"), s.reseal)
}

type tenantPath struct {
	Name string `path:"name"`
}

// TenantList is the hosted tenants.
type TenantList struct {
	Tenants []hosting.Tenant `json:"tenants" nullable:"false"`
}

func (s *server) listTenants(context.Context, *host.Tenant, *none) (*result[TenantList], error) {
	return &result[TenantList]{TenantList{s.Tenants.Tenants()}}, nil
}

type putTenantRequest struct {
	Name string `path:"name"`
	Body hosting.Change
}

func (s *server) putTenant(ctx context.Context, _ *host.Tenant, in *putTenantRequest) (*result[hosting.Tenant], error) {
	tenant, err := s.Tenants.Put(ctx, in.Name, in.Body)
	return &result[hosting.Tenant]{tenant}, err
}

func (s *server) getTenant(_ context.Context, _ *host.Tenant, in *tenantPath) (*result[hosting.Tenant], error) {
	tenant, err := s.Tenants.Tenant(in.Name)
	return &result[hosting.Tenant]{tenant}, err
}

func (s *server) eraseTenant(ctx context.Context, _ *host.Tenant, in *tenantPath) (*none, error) {
	return nil, s.Tenants.Erase(ctx, in.Name)
}

func (s *server) tenantUsage(ctx context.Context, _ *host.Tenant, in *tenantPath) (*result[host.Usage], error) {
	return ownUsage(ctx, s.Host.Tenant(in.Name), nil)
}

func ownUsage(ctx context.Context, t *host.Tenant, _ *none) (*result[host.Usage], error) {
	if t == nil || !t.Hosted() {
		return nil, problemf(http.StatusNotFound, "usage is kept only for tenants that were made at run time")
	}
	usage, err := t.Usage(ctx)
	return &result[host.Usage]{usage}, err
}

// TokenList is a tenant's tokens, without their secrets.
type TokenList struct {
	Tokens []hosting.Token `json:"tokens" nullable:"false"`
}

func (s *server) listTokens(_ context.Context, _ *host.Tenant, in *tenantPath) (*result[TokenList], error) {
	tokens, err := s.Tenants.Tokens(in.Name)
	return &result[TokenList]{TokenList{tokens}}, err
}

// NewToken asks for a token.
type NewToken struct {
	Label  string          `json:"label,omitempty" maxLength:"128"`
	Scopes []hosting.Scope `json:"scopes" nullable:"false" minItems:"1" maxItems:"4" enum:"turns,inbox,metrics,admin"`
}

type createTokenRequest struct {
	Name string `path:"name"`
	Body NewToken
}

func (s *server) createToken(ctx context.Context, _ *host.Tenant, in *createTokenRequest) (*result[hosting.Token], error) {
	token, err := s.Tenants.CreateToken(ctx, in.Name, in.Body.Label, in.Body.Scopes)
	return &result[hosting.Token]{token}, err
}

type tokenPath struct {
	Name string `path:"name"`
	ID   string `path:"id"`
}

func (s *server) revokeToken(ctx context.Context, _ *host.Tenant, in *tokenPath) (*none, error) {
	return nil, s.Tenants.RevokeToken(ctx, in.Name, in.ID)
}

// Resealed counts the tenants whose configs now need only the first key.
type Resealed struct {
	Tenants int `json:"tenants"`
}

func (s *server) reseal(ctx context.Context, _ *host.Tenant, _ *none) (*result[Resealed], error) {
	count, err := s.Tenants.Reseal(ctx)
	return &result[Resealed]{Resealed{count}}, err
}
