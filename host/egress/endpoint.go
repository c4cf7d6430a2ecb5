package egress

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

// endpoint is a manifest's endpoint with the account's settings filled in.
type endpoint struct {
	manifest.Endpoint
	key     string // as the manifest's author knows it
	allow   []manifest.Route
	bodies  []bodyRule
	fills   []*fill
	handles []handleRule
	tokens  []string // those in its address and headers
	secret  bool     // its headers hold a secret
	// render gives its address, if it has one, and its headers.
	render func(lease) (*url.URL, http.Header, error)
}

func (c *Client) newEndpoint(name string, spec manifest.Endpoint) *endpoint {
	e := &endpoint{Endpoint: spec, key: "endpoints." + name, handles: c.newHandleRules(spec.Handles)}
	for _, pattern := range spec.Allow {
		e.allow = append(e.allow, c.route(pattern))
	}
	for _, rule := range spec.Bodies {
		e.bodies = append(e.bodies, c.newBodyRule(rule))
	}
	for i, rule := range spec.Fills {
		e.fills = append(e.fills, c.newFill(name, i, rule))
	}
	headers := strings.Join(slices.Collect(maps.Values(spec.Headers)), " ")
	e.secret = c.cfg.Manifest.HasSecret(headers)
	e.tokens = c.tokensIn(spec.URL + headers)
	e.render = func(tokens lease) (*url.URL, http.Header, error) { return c.renderEndpoint(spec, tokens) }
	if len(e.tokens) == 0 {
		address, header, err := e.render(nil)
		e.render = func(lease) (*url.URL, http.Header, error) { return address, header, err }
	}
	return e
}

func (c *Client) renderEndpoint(spec manifest.Endpoint, tokens lease) (*url.URL, http.Header, error) {
	header := http.Header{}
	for name, template := range spec.Headers {
		// A header whose setting is optional and unset is left out.
		if value, err := c.render(template, tokens, verbatim); err == nil {
			header.Set(name, value)
		}
	}
	if spec.URL == "" {
		return nil, header, nil
	}
	address, err := c.renderAddress(spec.URL, tokens)
	return address, header, err
}

// route compiles a checked pattern. An empty one matches no call.
func (c *Client) route(pattern string) manifest.Route {
	route, _ := manifest.ParseRoute(pattern)
	for i, segment := range route.Segments {
		route.Segments[i] = c.expand(segment)
	}
	return route
}

func (e *endpoint) allows(method string, path []string) bool {
	return slices.ContainsFunc(e.allow, func(route manifest.Route) bool { return route.Matches(method, path) })
}

func (e *endpoint) hasRouteRules() bool {
	return slices.ContainsFunc(e.fills, func(f *fill) bool { return f.Route != "" }) ||
		slices.ContainsFunc(e.handles, func(rule handleRule) bool { return rule.Route != "" })
}

// target is a request that the manifest allows, with its credentials in place.
type target struct {
	endpoint *endpoint
	method   string
	base     *url.URL // the endpoint's address, or the one that the request gave
	path     []string // below base, with handles still sealed
	whole    []string // from the root, if the request gave an address whose path is canonical
	address  *url.URL
	header   http.Header
	tokens   lease
	opened   []string // the values of the handles that it uses
}

// resolve checks a request's endpoint, address, route and headers.
func (c *Client) resolve(ctx context.Context, req *abi.Request) (*target, error) {
	e, declared := c.endpoints[req.GetEndpoint()]
	if !declared {
		return nil, denied("the manifest has no [endpoints.%s]", req.GetEndpoint())
	}
	t := &target{endpoint: e, method: req.Method}
	var err error
	if t.path, err = splitPath(req.Path); err != nil {
		return nil, err
	}
	if e.URL == "" {
		if err := c.resolveAddress(t, req.Url); err != nil {
			return nil, err
		}
	} else if req.Url != "" {
		return nil, denied("%s has a url, so a request cannot give one", e.key)
	}
	if !t.allowed() {
		return nil, denied("%s.allow lacks %q", e.key, req.Method+" /"+strings.Join(t.path, "/"))
	}
	if e.NoQuery && len(req.Query) > 0 {
		return nil, denied("%s.noQuery forbids a query", e.key)
	}
	path, err := c.openSegments(t)
	if err != nil {
		return nil, err
	}
	if t.tokens, err = c.lease(ctx, e.tokens, nil); err != nil {
		return nil, err
	}
	fixed, header, err := e.render(t.tokens)
	if err != nil {
		return nil, err
	}
	if fixed != nil {
		t.base = fixed
	}
	t.address = extend(t.base, path, encodeQuery(t.base, req.Query))
	t.header, err = joinHeaders(e, header, req.Headers)
	return t, err
}

// allowed matches the request's own path or, where it gave the address too, the whole path.
func (t *target) allowed() bool {
	return t.endpoint.allows(t.method, t.path) || t.whole != nil && t.endpoint.allows(t.method, t.whole)
}

// isCoveredBy reports whether a rule for a route applies, however the request divided its address.
func (t *target) isCoveredBy(route manifest.Route) bool {
	return route.Covers(t.method, t.path) || t.whole != nil && route.Covers(t.method, t.whole)
}

// resolveAddress checks an address that the plugin gave.
func (c *Client) resolveAddress(t *target, given string) error {
	e := t.endpoint
	sealed := isHandle(given)
	if sealed || e.Handle != "" {
		kind, value, ok := c.sealer.open(given)
		if !ok || e.Handle != "" && kind != e.Handle {
			return denied("%s.handle: the address is not one of this account's handles of the kind %q", e.key, e.Handle)
		}
		given = value
		t.opened = append(t.opened, value)
	}
	address, err := parseAddress(given)
	if err != nil {
		return denied("%s has no url, and the request's is %v", e.key, err)
	}
	// On the platform's own API server, a free address with credentials would get round every allow list.
	written, known := c.servers[origin(address)]
	onServer := written || known && (sealed || !e.secret)
	if !onServer && !onHosts(e.Hosts, address) {
		return denied("%s.hosts does not cover %s", e.key, origin(address))
	}
	if sealed {
		t.opened = append(t.opened, address.RawQuery)
	}
	if start, err := splitPath(address.EscapedPath()); err == nil {
		t.whole = slices.Concat(start, t.path)
	} else if !sealed && e.hasRouteRules() {
		return err
	}
	t.base = address
	return nil
}

// encodeQuery leaves out the parameters that the address already has, which may be credentials.
func encodeQuery(base *url.URL, pairs []*abi.Pair) string {
	if len(pairs) == 0 {
		return ""
	}
	fixed, query := base.Query(), url.Values{}
	for _, pair := range pairs {
		if !fixed.Has(pair.Name) {
			query.Add(pair.Name, pair.Value)
		}
	}
	return query.Encode()
}

// hostHeaders would change who is asking, where a request goes or what it does, or would have
// the answer come in a form or in pieces that hide a secret from scrubbing.
var hostHeaders = []string{
	"Host", "Authorization", "Cookie", "Forwarded", "X-Host", "Connection", "Keep-Alive", "Upgrade", "Te", "Trailer",
	"Transfer-Encoding", "Expect", "Content-Length", "Content-Encoding", "Accept-Encoding", "Accept-Charset", "Range",
}

// hostHeaderPrefixes start whole families of such headers.
var hostHeaderPrefixes = []string{"Proxy-", "Sec-Websocket-", "X-Forwarded-", "X-Original-", "X-Rewrite-", "X-Http-Method", "X-Method-"}

func isHostHeader(name string) bool {
	inFamily := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.Contains(hostHeaders, name) || slices.ContainsFunc(hostHeaderPrefixes, inFamily)
}

// joinHeaders returns the plugin's headers with the manifest's over them.
func joinHeaders(e *endpoint, fixed http.Header, pairs []*abi.Pair) (http.Header, error) {
	header := make(http.Header, len(fixed)+len(pairs)+1)
	for _, pair := range pairs {
		name := http.CanonicalHeaderKey(pair.Name)
		// Some servers read an underscore as a hyphen.
		if !httpguts.ValidHeaderFieldName(name) || strings.Contains(name, "_") || !httpguts.ValidHeaderFieldValue(pair.Value) {
			return nil, denied("the header %q is malformed", pair.Name)
		}
		if isHostHeader(name) {
			return nil, denied("a plugin cannot set the header %s; fixed ones go in %s.headers", name, e.key)
		}
		header[name] = append(header[name], pair.Value)
	}
	for name := range e.Headers {
		header.Del(name)
	}
	maps.Copy(header, fixed)
	if header["User-Agent"] == nil {
		header["User-Agent"] = userAgent
	}
	return header, nil
}

var userAgent = []string{"openclawd"}

// redirect returns where a read is sent next, if the endpoint's permissions cover it.
func (t *target) redirect(location string) (*target, error) {
	e := t.endpoint
	reference, err := t.address.Parse(location)
	if err != nil {
		return nil, denied("the server redirected to a malformed address")
	}
	reference.Fragment = ""
	next := *t
	if next.address, err = parseAddress(reference.String()); err != nil {
		return nil, denied("the server redirected to an address that is %v", err)
	}
	if origin(next.address) != origin(t.address) {
		if !onHosts(e.Hosts, next.address) {
			return nil, denied("the server redirected to %s, which %s.hosts does not cover", origin(next.address), e.key)
		}
		next.header = http.Header{"User-Agent": t.header["User-Agent"]}
		return &next, nil
	}
	if e.URL == "" || origin(next.address) != origin(t.base) {
		return &next, nil
	}
	rest, below := strings.CutPrefix(next.address.EscapedPath(), strings.TrimSuffix(t.base.EscapedPath(), "/"))
	if next.path, err = splitPath(rest); !below || err != nil || !e.allows(t.method, next.path) {
		return nil, denied("the server redirected to a path that %s.allow lacks", e.key)
	}
	return &next, nil
}
