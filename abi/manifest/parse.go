package manifest

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi"
)

// FileName is the manifest's name in a plugin's folder.
const FileName = "plugin.toml"

// Parse reads and checks a manifest. Its error lists every problem.
func Parse(source []byte) (*Manifest, error) {
	var m Manifest
	meta, err := toml.Decode(string(source), &m)
	if err != nil {
		return nil, err
	}
	if m.ABI != abi.Version {
		return nil, fmt.Errorf("abi: the plugin was written for ABI %d, and this host speaks %d", m.ABI, abi.Version)
	}
	var check checker
	for _, key := range meta.Undecoded() {
		check.that(key[0] == "defaults", key.String(), "unknown key")
	}
	check.manifest(&m)
	if err := check.err(); err != nil {
		return nil, err
	}
	return &m, nil
}

// With returns the manifest as it applies to an account with these settings: formats that a
// setting turns on take the place of those they replace.
func (m *Manifest) With(settings map[string]string) *Manifest {
	applied := *m
	if when := m.Messages.ButtonsWhen; when != "" && settings[when] != "true" {
		applied.Messages.Buttons = false
	}
	if m.Stream != nil {
		stream := *m.Stream
		applied.Stream = &stream
	}
	for name, format := range m.Formats {
		if format.Replaces == "" || settings[format.When] != "true" {
			continue
		}
		if m.Messages.Format == format.Replaces {
			applied.Messages.Format = name
		}
		if m.Stream != nil && m.Stream.Format == format.Replaces {
			applied.Stream.Format = name
		}
	}
	return &applied
}

// ActionName is an action's name in manifests, logs and timelines, such as "stream_start".
func ActionName(kind abi.Action_Kind) string {
	return strings.ToLower(strings.TrimPrefix(kind.String(), "KIND_"))
}

// ActionNamed is the inverse of [ActionName]. It is unspecified for a name that is no action's.
func ActionNamed(name string) abi.Action_Kind {
	return abi.Action_Kind(abi.Action_Kind_value["KIND_"+strings.ToUpper(name)])
}
