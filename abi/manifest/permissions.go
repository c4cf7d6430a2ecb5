package manifest

// Endpoint is a server that the plugin may call, and the only places where credentials go.
//
// Its strings are templates: {name} stands for a setting or a token, {webhookUrl} for the account's
// public webhook address and {webhookSecret} for a secret that the host makes up for it.
type Endpoint struct {
	// URL is the address that requests' paths are added to. Without it, each request gives an
	// address, which must be on Hosts or on the server of one of the account's url settings.
	URL string `toml:"url"`
	// Hosts are names such as "gateway.example.com" or "*.example.com", reached over TLS only.
	// With a URL they are where a read may be redirected, and "*" is any public server.
	Hosts []string `toml:"hosts"`
	// Handle, if set, is the kind of handle that a request's address must be.
	Handle string `toml:"handle"`

	Headers map[string]string `toml:"headers"`
	// Allow lists the calls, such as "PATCH /channels/*/messages/*". A * is one path segment and
	// a last ** any number. "GET /" allows the address itself, as for opening a socket.
	Allow []string `toml:"allow"`
	// NoQuery forbids a query, where one could change what an allowed call does.
	NoQuery bool `toml:"noQuery"`
	// Bodies narrows Allow where one route does many things: a JSON body must fit one of them.
	Bodies []BodyRule `toml:"bodies"`

	Fills   []Fill       `toml:"fills"`
	Handles []HandleRule `toml:"handles"`
}

// BodyRule is one shape of JSON body that an endpoint accepts.
type BodyRule struct {
	When map[string]string `toml:"when"` // paths and the values they must have
	// Only lists the paths that the body may have besides those in When.
	Only []string `toml:"only"`
	// Prefixes gives paths whose strings, or arrays of strings, must start in a certain way.
	Prefixes map[string]string `toml:"prefixes"`
}

// Fill has the host write one JSON field of certain requests or socket messages.
type Fill struct {
	Route string            `toml:"route"` // as in Allow; empty for messages on the endpoint's socket
	When  map[string]string `toml:"when"`  // paths and the values they must have
	Path  string            `toml:"path"`
	Value string            `toml:"value"`
	// Daily caps how often it is filled in 24 hours, across restarts; 0 for no cap.
	Daily int `toml:"daily"`
}

// HandleRule names a secret that arrives in JSON. The plugin sees an opaque handle in its place,
// which it can give back as a request's address or as a segment of its path.
type HandleRule struct {
	Route string            `toml:"route"` // as in Allow; empty for data from a socket or webhook
	When  map[string]string `toml:"when"`
	Path  string            `toml:"path"`
	Kind  string            `toml:"kind"`
	// Segment is the route, as in Allow with {} for the handle, in whose path it may be used.
	Segment string `toml:"segment"`
	// Reveal lists the query parameters of an address that are no secret. They follow the handle as
	// a query, which the host ignores when the handle comes back.
	Reveal []string `toml:"reveal"`
}

// Token is a short-lived credential that the host gets in exchange for long-lived ones.
type Token struct {
	URL string `toml:"url"`
	// Form or JSON is the body that is posted to URL.
	Form map[string]string `toml:"form"`
	JSON map[string]string `toml:"json"`
	// Value and ExpiresIn are paths into the response. The lifetime is in seconds.
	Value     string `toml:"value"`
	ExpiresIn string `toml:"expiresIn"`
	// Stale lists responses that mean the token has expired early, besides status 401.
	Stale []map[string]string `toml:"stale"`
}

// Webhook says how the host tells the platform's calls from anyone else's.
type Webhook struct {
	Recipe Recipe `toml:"recipe"`
	// Key is the template of the secret to check with. While it is unset, every call is refused.
	Key string `toml:"key"`
	// Header carries the secret, signature or token, after Prefix.
	Header string `toml:"header"`
	Prefix string `toml:"prefix"`
	// Path, in place of Header, is where a JSON body carries the secret of the recipe "secret".
	Path string `toml:"path"`
	// Signed is what a signature covers, with {timestamp} and {body}.
	Signed string `toml:"signed"`
	// TimestampHeader carries Unix seconds, which must be within five minutes of now.
	TimestampHeader string `toml:"timestampHeader"`

	// ReplyFields lists the fields that a JSON answer may have. Some platforms carry out a call
	// that is named in the answer, which no endpoint's Allow would see.
	ReplyFields []string `toml:"replyFields"`

	JWT       *JWT         `toml:"jwt"`
	Challenge *Challenge   `toml:"challenge"`
	Handles   []HandleRule `toml:"handles"`
}

// Recipe is a way of checking a webhook call.
type Recipe string

// The recipes.
const (
	SharedSecret Recipe = "secret"      // the header, or the value at Path, is the key
	HMACSHA256   Recipe = "hmac-sha256" // the header is the hex HMAC of Signed
	Ed25519      Recipe = "ed25519"     // the header is a hex signature of Signed; the key is public, in hex
	BearerJWT    Recipe = "jwt"
)

// JWT describes the RS256 tokens of the recipe "jwt". Its strings are templates.
type JWT struct {
	Discovery string `toml:"discovery"` // the OpenID document that names the keys
	Issuer    string `toml:"issuer"`
	Audience  string `toml:"audience"`
	// Claims maps claims to the paths in the body that they must equal.
	Claims map[string]string `toml:"claims"`
}

// Challenge is a GET with which a platform tries a webhook: if the query parameter TokenParam is
// Token, the host answers with the parameter EchoParam.
type Challenge struct {
	TokenParam string `toml:"tokenParam"`
	Token      string `toml:"token"`
	EchoParam  string `toml:"echoParam"`
}
