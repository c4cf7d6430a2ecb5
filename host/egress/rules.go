package egress

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/openclawd/openclawd/abi/manifest"
)

// bodyRule is one shape of JSON that an endpoint accepts.
type bodyRule struct {
	when     conditions
	prefixes conditions
	paths    []string // all that the body may have
}

func (c *Client) newBodyRule(spec manifest.BodyRule) bodyRule {
	paths := slices.Concat(spec.Only, slices.Collect(maps.Keys(spec.When)), slices.Collect(maps.Keys(spec.Prefixes)))
	return bodyRule{when: c.newConditions(spec.When), prefixes: c.newConditions(spec.Prefixes), paths: paths}
}

// checkBody finds a rule that an unambiguous body fits, or says what the nearest one lacks.
func (e *endpoint) checkBody(doc []byte) error {
	if len(e.bodies) == 0 {
		return nil
	}
	refusal := denied("%s.bodies has no entry whose when fits the body", e.key)
	for i, rule := range e.bodies {
		if !rule.when.holdIn(doc) {
			continue
		}
		if path, found := rule.stray(gjson.ParseBytes(doc), ""); found {
			refusal = denied("%s.bodies[%d].only lacks %q", e.key, i, path)
		} else if path, found := rule.unprefixed(doc); found {
			refusal = denied("%s.bodies[%d].prefixes: %s must start with %q", e.key, i, path, rule.prefixes[path])
		} else {
			return nil
		}
	}
	return refusal
}

// stray finds a path below parent that the rule does not list.
func (r bodyRule) stray(object gjson.Result, parent string) (path string, found bool) {
	for key, value := range object.ForEach {
		path := parent + key.Str
		leadsOn := func(listed string) bool { return strings.HasPrefix(listed, path+".") }
		switch {
		case strings.Contains(key.Str, "."):
			return path, true
		case slices.Contains(r.paths, path):
		case !value.IsObject() || !slices.ContainsFunc(r.paths, leadsOn):
			return path, true
		default:
			if path, found := r.stray(value, path+"."); found {
				return path, true
			}
		}
	}
	return "", false
}

func (r bodyRule) unprefixed(doc []byte) (path string, found bool) {
	for path, prefix := range r.prefixes {
		for _, value := range gjson.GetBytes(doc, literal(path)).Array() {
			if value.Type != gjson.String || !strings.HasPrefix(value.Str, prefix) {
				return path, true
			}
		}
	}
	return "", false
}

// fill is a JSON field that the host writes.
type fill struct {
	manifest.Fill
	key    string // as the manifest's author knows it
	state  string // the name that its uses are saved under
	route  manifest.Route
	when   conditions
	tokens []string
	mu     sync.Mutex // held to count a use
}

func (c *Client) newFill(endpoint string, index int, spec manifest.Fill) *fill {
	return &fill{
		Fill:   spec,
		key:    fmt.Sprintf("endpoints.%s.fills[%d]", endpoint, index),
		state:  fmt.Sprintf("fills-%s-%d", endpoint, index),
		route:  c.route(spec.Route),
		when:   c.newConditions(spec.When),
		tokens: c.tokensIn(spec.Value),
	}
}

func (e *endpoint) fillsWhere(applies func(*fill) bool) []*fill {
	var found []*fill
	for _, f := range e.fills {
		if applies(f) {
			found = append(found, f)
		}
	}
	return found
}

// fill writes into an unambiguous document those of the fills that it calls for.
// It adds the tokens that it used to the lease.
func (c *Client) fill(ctx context.Context, fills []*fill, doc []byte, tokens lease) ([]byte, lease, error) {
	given := doc
	for _, f := range fills {
		if !f.when.holdIn(given) {
			continue
		}
		var err error
		if tokens, err = c.lease(ctx, f.tokens, tokens); err != nil {
			return nil, nil, err
		}
		value, err := c.render(f.Value, tokens, verbatim)
		if err != nil {
			return nil, nil, err
		}
		if doc, err = sjson.SetBytes(doc, literal(f.Path), value); err != nil {
			return nil, nil, denied("%s: the body has no place for %s", f.key, f.Path)
		}
		// The plugin may have written the same key in another letter case.
		if err := checkUnambiguous(doc); err != nil {
			return nil, nil, err
		}
		if err := f.count(ctx, c.cfg.State, time.Now()); err != nil {
			return nil, nil, err
		}
	}
	return doc, tokens, nil
}

// count records a use before it is made, so that no crash loop can pass the daily cap.
func (f *fill) count(ctx context.Context, state State, now time.Time) error {
	if f.Daily == 0 {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var uses []int64 // Unix seconds, oldest first
	saved, err := state.Load(ctx, f.state)
	if err == nil && len(saved) > 0 {
		err = json.Unmarshal(saved, &uses)
	}
	if err != nil {
		return notSent("%s.daily: reading the count: %v", f.key, err)
	}
	const day = 24 * 60 * 60
	uses = slices.DeleteFunc(uses, func(at int64) bool { return at+day < now.Unix() })
	if len(uses) >= f.Daily {
		until := time.Unix(uses[0]+day, 0).UTC().Format(time.RFC3339)
		return denied("%s.daily: all %d uses in 24 hours are spent until %s", f.key, f.Daily, until)
	}
	if err := state.Save(ctx, f.state, must(json.Marshal(append(uses, now.Unix())))); err != nil {
		return notSent("%s.daily: saving the count: %v", f.key, err)
	}
	return nil
}
