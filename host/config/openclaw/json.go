package openclaw

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/titanous/json5"

	"github.com/openclawd/openclawd/host/config/internal/textfile"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

const (
	includeKey = "$include"

	maxFileBytes    = 2 << 20 // as in OpenClaw
	maxIncludeDepth = 10      // likewise
	maxFiles        = 1000
	// The JSON5 library recurses without a limit, so the nesting that it can meet is bounded beforehand.
	maxBrackets = 100_000
)

// reader reads JSON5 into the values that TOML decodes to, with includes resolved.
type reader struct {
	open  []string // the file that is being read, after those that include it
	files int
}

func (r *reader) file(name string, depth int) (any, error) {
	r.files++
	switch {
	case slices.Contains(r.open, name):
		return nil, fmt.Errorf("%s includes itself", name)
	case len(r.open) > maxIncludeDepth:
		return nil, fmt.Errorf("%s: includes are nested more than %d deep", name, maxIncludeDepth)
	case r.files > maxFiles:
		return nil, fmt.Errorf("%s: more than %d files are included", name, maxFiles)
	}
	source, err := textfile.ReadText(name, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot be read: %w", name, err)
	}
	value, err := decode(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.open = append(r.open, name)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.value(value, depth)
}

func decode(source []byte) (value any, err error) {
	if bytes.Count(source, []byte("["))+bytes.Count(source, []byte("{")) > maxBrackets {
		return nil, fmt.Errorf("it has more than %d objects and arrays", maxBrackets)
	}
	// Only Unmarshal checks the whole text and says where it is wrong.
	source = append(source, '\n')
	if syntax, ok := errors.AsType[*json5.SyntaxError](json5.Unmarshal(source, &value)); ok {
		line := 1 + bytes.Count(source[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("line %d: not valid JSON5: %w", line, syntax)
	}
	// Only a Decoder keeps every digit of an id that is too long for a float.
	decoder := json5.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	var exact any
	err = decoder.Decode(&exact)
	return exact, err
}

func (r *reader) value(value any, depth int) (any, error) {
	if depth > tomldoc.MaxDepth {
		return nil, fmt.Errorf("%s: nested more than %d deep", r.open[len(r.open)-1], tomldoc.MaxDepth)
	}
	switch value := value.(type) {
	case json5.Number:
		return number(value), nil
	case string:
		return keepLiteral(value), nil
	case []any:
		items := []any{}
		for _, item := range value {
			converted, err := r.value(item, depth+1)
			if err != nil {
				return nil, err
			}
			if converted != nil {
				items = append(items, converted)
			}
		}
		return items, nil
	case map[string]any:
		return r.object(value, depth)
	default:
		return value, nil
	}
}

func (r *reader) object(object map[string]any, depth int) (any, error) {
	included, err := r.includes(object[includeKey], depth)
	if err != nil {
		return nil, err
	}
	own := tomldoc.Table{}
	for _, name := range tomldoc.Names(object) {
		if name == includeKey || object[name] == nil {
			continue
		}
		if own[name], err = r.value(object[name], depth+1); err != nil {
			return nil, err
		}
	}
	if included != nil && len(own) == 0 {
		return included, nil
	}
	return merge(included, own), nil
}

func (r *reader) includes(names any, depth int) (merged any, err error) {
	list, isList := names.([]any)
	if !isList && names != nil {
		list = []any{names}
	}
	current := r.open[len(r.open)-1]
	for _, item := range list {
		name, isName := item.(string)
		if !isName {
			return nil, fmt.Errorf("%s: %s must be a file's name, or a list of them", current, includeKey)
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(current), name)
		}
		value, err := r.file(name, depth)
		if err != nil {
			return nil, err
		}
		merged = merge(merged, value)
	}
	return merged, nil
}

// merge lays one value over another: objects by key, and arrays end to end.
func merge(under, over any) any {
	switch over := over.(type) {
	case tomldoc.Table:
		if under, ok := under.(tomldoc.Table); ok {
			for name, value := range over {
				under[name] = merge(under[name], value)
			}
			return under
		}
	case []any:
		if under, ok := under.([]any); ok {
			return append(under, over...)
		}
	}
	return over
}

// number returns an integer if it can. One too long even for that is an id, so it becomes a string.
func number(n json5.Number) any {
	integer, err := strconv.ParseInt(n.String(), 0, 64)
	if err == nil {
		return integer
	}
	if errors.Is(err, strconv.ErrRange) {
		return n.String()
	}
	decimal, _ := n.Float64()
	if decimal == float64(int64(decimal)) {
		return int64(decimal)
	}
	return decimal
}

// OpenClaw expands only names in capitals. The last choice is any other "${".
var reference = regexp.MustCompile(`\$?\$\{[A-Z_][A-Z0-9_]*(?::-[^}]*)?\}|\$\{`)

// keepLiteral escapes what openclawd would take for a variable and OpenClaw does not.
func keepLiteral(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "${" {
			return "$${"
		}
		return match
	})
}
