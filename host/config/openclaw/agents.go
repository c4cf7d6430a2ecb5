package openclaw

import (
	"cmp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// provider is a server of models.
type provider struct{ protocol, baseURL, keyVariable string }

// knownProviders are some that an openclaw.json can use without describing them.
var knownProviders = map[string]provider{
	"anthropic":  {"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"},
	"openai":     {"openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"},
	"openrouter": {"openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	"google":     {"openai", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"},
	"groq":       {"openai", "https://api.groq.com/openai/v1", "GROQ_API_KEY"},
	"mistral":    {"openai", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"},
	"xai":        {"openai", "https://api.x.ai/v1", "XAI_API_KEY"},
	"deepseek":   {"openai", "https://api.deepseek.com", "DEEPSEEK_API_KEY"},
	"ollama":     {"openai", "http://127.0.0.1:11434/v1", ""},
}

// protocols are by OpenClaw's names for them.
var protocols = map[string]string{
	"openai-completions": "openai",
	"openai-responses":   "openai-responses",
	"anthropic-messages": "anthropic",
	"ollama":             "openai",
}

func (im *importer) agents() {
	shape := keys.ShapeOf(keys.AgentDefaults)
	defaults := im.root.at("agents", "defaults")
	im.copy(defaults, shape, toml.Key{"agents", "defaults"})

	entries := im.root.at("agents", "entries").items()
	if len(entries) == 0 && (defaults.at("model") != nil || im.out["channels"] != nil) {
		im.agent(toml.Key{"agents", "entries", "main"}, defaults.at("model"))
	}
	for _, entry := range entries {
		path := toml.Key{"agents", "entries", entry.name()}
		im.agent(path, cmp.Or(entry.at("model"), defaults.at("model")))
		im.copy(entry.at("humanDelay"), shape.Children["humanDelay"], tomldoc.Join(path, "humanDelay"))
		if entry.at("default").take() == true || im.defaultAgent == "" && entry.name() == "main" {
			im.defaultAgent = entry.name()
		}
	}
	if len(entries) > 0 {
		im.defaultAgent = cmp.Or(im.defaultAgent, entries[0].name())
	}
}

// agent writes the entry that calls a model directly or, if its server is unknown, one that the environment completes.
func (im *importer) agent(path toml.Key, model *node) {
	name, id, _ := strings.Cut(im.unalias(cmp.Or(model.at("primary"), model).text()), "/")
	server, described := knownProviders[name], im.root.at("models", "providers", name)
	baseURL, _ := described.at("baseUrl").peek().(string)
	api, _ := described.at("api").peek().(string)
	server.baseURL = cmp.Or(baseURL, server.baseURL)

	if id == "" || server.baseURL == "" || api != "" && protocols[api] == "" {
		im.set(path, tomldoc.Table{"baseUrl": "${OPENAI_BASE_URL}", "apiKey": "${OPENAI_API_KEY:-}", "model": cmp.Or(id, "${OPENAI_MODEL}")})
		const reason = "the file names no server that openclawd can call for this agent, so it expects an OpenAI-compatible one"
		im.result.Check = append(im.result.Check, Note{Key: path.String(), Reason: reason})
		return
	}
	described.at("baseUrl").take()
	described.at("api").take()
	if cmp.Or(api, name) == "ollama" { // its OpenAI-compatible API is beside its own
		server.baseURL = strings.TrimSuffix(strings.TrimRight(server.baseURL, "/"), "/v1") + "/v1"
	}
	entry := tomldoc.Table{"protocol": cmp.Or(protocols[api], server.protocol, "openai"), "baseUrl": server.baseURL, "model": id}
	im.set(path, entry)
	// The usual variable holds a key for the provider's own server, and is sent to no other.
	if baseURL == "" && server.keyVariable != "" {
		entry["apiKey"] = "${" + server.keyVariable + "}"
	}
	im.set(tomldoc.Join(path, "apiKey"), im.secret(described, "apiKey"))
	for _, header := range described.at("headers").items() {
		im.set(tomldoc.Join(path, "headers", header.name()), im.secret(described.at("headers"), header.name()))
	}
	for _, listed := range described.at("models").items() {
		if listed.at("id").peek() == id {
			listed.take()
			im.set(tomldoc.Join(path, "maxTokens"), listed.at("maxTokens").peek())
		}
	}
}

// unalias returns the provider/model that a short name stands for.
func (im *importer) unalias(name string) string {
	for _, model := range im.root.at("agents", "defaults", "models").items() {
		if model.at("alias").peek() == name {
			return model.name()
		}
	}
	return name
}
