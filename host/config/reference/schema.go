package reference

import (
	"encoding/json"
	"maps"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/keys"
)

type object = map[string]any

// Schema returns a JSON Schema of the config, for editors. It knows the given plugins' own settings,
// and allows any on other channels. Rules that join several keys are left to the loader.
func Schema(plugins []*manifest.Manifest) ([]byte, error) {
	s := schema{definitions: object{
		"variable": object{"type": "string", "pattern": `\$\{`},
		"secret":   anyOf(ofType("string"), with(tableOf(object{"file": ofType("string")}), object{"required": []string{"file"}})),
	}}
	s.definitions["chats"] = mapOf(s.table(keys.ShapeOf(keys.Chat), "", nil))
	s.definitions["agents"] = tableOf(object{
		"defaults": s.table(keys.ShapeOf(keys.AgentDefaults), "", nil),
		"entries":  mapOf(s.table(keys.ShapeOf(keys.Agent), "", nil)),
	})
	s.definitions["channel"] = s.channel(nil, true)
	channels := object{}
	for _, m := range plugins {
		channels[m.Name] = object{"if": object{"required": []string{"plugin"}}, "then": ref("channel"), "else": s.channel(keys.Of(m), false)}
	}
	s.definitions["channels"] = with(mapOf(ref("channel")), object{"properties": channels})

	owned := object{"agents": ref("agents"), "channels": ref("channels")}
	tenants := object{"tenants": mapOf(s.table(keys.ShapeOf(keys.Tenant), "", owned))}
	root := with(s.table(keys.ShapeOf(keys.Top), "", with(tenants, owned)), object{
		"$schema":     "http://json-schema.org/draft-07/schema#",
		"title":       "openclawd.toml",
		"definitions": s.definitions,
	})
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// schema describes each of the host's keys and subtables once, in its definitions.
type schema struct{ definitions object }

func (s schema) channel(own []*keys.Key, open bool) object {
	level := func(level keys.Level, subtables object) object {
		return with(s.table(keys.ShapeOf(level, own...), "", subtables), object{"additionalProperties": open})
	}
	account := level(keys.Account, object{"chats": ref("chats")})
	return level(keys.Channel, object{"chats": ref("chats"), "accounts": mapOf(account)})
}

func (s schema) table(shape *keys.Shape, prefix string, subtables object) object {
	properties := with(object{}, subtables)
	for name, child := range shape.Children {
		switch {
		case child.Key == nil:
			s.definitions[prefix+name] = s.table(child, prefix+name+".", nil)
			properties[name] = ref(prefix + name)
		case child.Key == keys.Named(child.Key.Name):
			s.definitions[child.Key.Name] = describe(child.Key)
			properties[name] = ref(child.Key.Name)
		default:
			properties[name] = describe(child.Key)
		}
	}
	return tableOf(properties)
}

func describe(key *keys.Key) object {
	described := with(valueOf(key, key.Type), object{"description": key.Doc})
	if key.Default != nil {
		described["default"] = written(key.Default)
	}
	return described
}

func valueOf(key *keys.Key, t keys.Type) object {
	switch {
	case len(key.Choices) > 0:
		return anyOf(object{"enum": key.Choices}, ref("variable"))
	case t.Item() != "":
		return object{"type": "array", "items": valueOf(key, t.Item())}
	}
	switch t {
	case keys.Boolean:
		return ofType("boolean")
	case keys.Integer:
		return object{"type": "integer", "minimum": key.Min, "maximum": keys.MaxInteger}
	case keys.Number:
		return object{"type": "number", "exclusiveMinimum": 0, "maximum": keys.MaxInteger}
	case keys.ID:
		return ofType([]string{"string", "integer"})
	case keys.StringOrFalse:
		return anyOf(ofType("string"), object{"const": false})
	case keys.Secret:
		return anyOf(ref("secret")) // beside a bare $ref, a description is ignored
	case keys.Variables:
		return mapOf(ref("secret"))
	default:
		return ofType("string")
	}
}

func ofType(t any) object            { return object{"type": t} }
func ref(name string) object         { return object{"$ref": "#/definitions/" + name} }
func anyOf(choices ...object) object { return object{"anyOf": choices} }
func mapOf(value object) object      { return object{"type": "object", "additionalProperties": value} }

func tableOf(properties object) object {
	return object{"type": "object", "properties": properties, "additionalProperties": false}
}

func with(base, more object) object {
	maps.Copy(base, more)
	return base
}
