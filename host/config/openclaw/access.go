package openclaw

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

func isAccess(key string) bool {
	return key == "dmPolicy" || key == "groupPolicy" || key == "allowFrom"
}

// scope is a channel, or an account with the channel from which it inherits.
type scope struct{ channel, own *node }

func (s scope) at(names ...string) *node { return cmp.Or(s.own.at(names...), s.channel.at(names...)) }

func (s scope) allowFrom() *node {
	return cmp.Or(s.own.at("allowFrom"), s.own.at("dm", "allowFrom"), s.channel.at("allowFrom"), s.channel.at("dm", "allowFrom"))
}

// senders imports a list of senders, without the prefixes that OpenClaw allows. A name stays in
// the list, where it matches nobody, as an empty list would open a listed group to all.
func (s scope) senders(list *node) (ids []any) {
	items, isList := list.take().([]any)
	if !isList && list != nil {
		items = []any{list.value}
	}
	for _, item := range items {
		id := strings.TrimSpace(fmt.Sprint(item))
		for _, prefix := range []string{s.channel.name() + ":", "tg:", "user:"} {
			id = strings.TrimPrefix(id, prefix)
		}
		if strings.HasPrefix(id, "accessGroup:") || strings.HasPrefix(id, "@") && !strings.Contains(id, ":") {
			list.warn("names and access groups match nobody; replace them with senders' ids")
		}
		ids = append(ids, id)
	}
	return ids
}

func isRestricted(senders []any) bool { return len(senders) > 0 && !slices.Contains(senders, "*") }

// direct imports who may write in direct chats.
func (im *importer) direct(s scope, to toml.Key) {
	senders := s.senders(s.allowFrom())
	if s.own.at("allowFrom") != nil || s.own.at("dm", "allowFrom") != nil {
		im.set(tomldoc.Join(to, "allowFrom"), senders)
	}
	policy := cmp.Or(s.own.at("dmPolicy"), s.own.at("dm", "policy"), s.channel.at("dmPolicy"), s.channel.at("dm", "policy"))
	value := policy.take()
	switch {
	case s.at("dm", "enabled").take() == false:
		value = "disabled"
	case value == "open" && isRestricted(senders):
		value = "allowlist"
		policy.warn(`now "allowlist" where allowFrom lacks "*", as "open" would admit anyone`)
	}
	if s.own == s.channel || fmt.Sprint(value) != fmt.Sprint(tomldoc.TableAt(im.out, to[:2]...)["dmPolicy"]) {
		im.set(tomldoc.Join(to, "dmPolicy"), value)
	}
}

// OpenClaw also knows chats by name, and openclawd only by id.
var (
	anyID     = regexp.MustCompile(`^[^#*]`)
	numericID = regexp.MustCompile(`^\d+$`)
)

// group is one group chat, with the settings that it inherits from.
type group struct {
	own, parent *node
	id          *regexp.Regexp
}

func (g group) at(name string) *node { return cmp.Or(g.own.at(name), g.parent.at(name)) }

// groups imports which groups the bot answers in, and whom.
func (im *importer) groups(s scope, to toml.Key) {
	list := cmp.Or(s.at("groups"), s.at("channels"), s.at("rooms"))
	every := list.at("*")
	var groups []group
	for _, chat := range list.items() {
		if chat != every {
			groups = append(groups, group{own: chat, parent: every, id: anyID})
		}
	}
	for _, guild := range s.at("guilds").items() {
		if guild.at("channels") == nil {
			guild.note("groups are allowed one by one; add a chats table for each of this server's channels")
		}
		for _, chat := range guild.at("channels").items() {
			groups = append(groups, group{own: chat, parent: guild, id: numericID})
		}
	}

	policy := cmp.Or(s.at("groupPolicy"), im.root.at("channels", "defaults", "groupPolicy")).take()
	unlisted := s.unlistedPolicy(policy, every, len(groups) > 0 || s.at("guilds") != nil)
	im.set(tomldoc.Join(to, "groupPolicy"), unlisted)
	im.set(tomldoc.Join(to, "requireMention"), every.at("requireMention").take())
	for _, g := range groups {
		if chat := s.chat(g, policy, unlisted); chat != nil {
			im.set(tomldoc.Join(to, "chats", strings.TrimPrefix(g.own.name(), "channel:")), chat)
		}
	}
}

// unlistedPolicy returns the groupPolicy that admits no more of the groups without an entry than OpenClaw did.
func (s scope) unlistedPolicy(policy any, every *node, someListed bool) any {
	const oneByOne = `groups are allowed one by one; add a chats table for each, or set groupPolicy = "open" to answer anyone in any`
	switch {
	case policy == "open" && every == nil && someListed:
		return "allowlist"
	case policy == "open" && (isOff(every) || isRestricted(s.senders(cmp.Or(every.at("allowFrom"), every.at("users"))))):
		every.note(oneByOne)
		return "allowlist"
	case policy != "open" && policy != "disabled":
		every.note(oneByOne)
		if !someListed {
			s.at("groupAllowFrom").note(oneByOne)
		}
	}
	return policy
}

func isOff(chat *node) bool {
	return cmp.Or(chat.at("enabled"), chat.at("allow")).take() == false
}

// chat returns the table of one group, or nil if it cannot be imported.
func (s scope) chat(g group, policy, unlisted any) tomldoc.Table {
	own := cmp.Or(g.own.at("allowFrom"), g.own.at("users"), g.parent.at("allowFrom"), g.parent.at("users"))
	switch {
	case !g.id.MatchString(g.own.name()):
		g.own.note("a chat is known by its id, and this is a name or a pattern")
		return nil
	case own == nil && g.at("roles") != nil:
		g.own.note("senders are allowed by id, and not by role")
		return nil
	}
	chat := tomldoc.Table{}
	if mention := g.at("requireMention").take(); mention != nil {
		chat["requireMention"] = mention
	}
	if written := g.own.at("groupPolicy").take(); written != nil && policy != "disabled" {
		policy = written
	}
	senders := s.senders(cmp.Or(own, s.at("groupAllowFrom")))
	switch {
	case isOff(g.own):
		policy = "disabled"
	case policy == "open" && own != nil && isRestricted(senders):
		policy = "allowlist"
	}
	if len(senders) > 0 && policy != "open" {
		chat["allowFrom"] = senders
	}
	if policy != nil && fmt.Sprint(policy) != fmt.Sprint(unlisted) {
		chat["groupPolicy"] = policy
	}
	if len(senders) == 0 && policy != "open" && policy != "disabled" && len(s.senders(s.allowFrom())) == 0 {
		g.own.warn("every member of this group may talk to the bot; set allowFrom to narrow that")
	}
	return chat
}
