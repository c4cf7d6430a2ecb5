package plugin

import (
	"bytes"
	"maps"
	"sync"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// These keep what a plugin can make the host remember below the memory that it may use itself.
const (
	maxMemos      = 1 << 14
	maxMemoBytes  = 2 << 10
	maxMemoFields = 64
	// memoLifetime is how long a memo is sure to be kept without use.
	memoLifetime = 10 * time.Second
)

// memos remembers how an instance did the actions whose results it marked as reusable. A message's
// edits differ only in their text, which passes the plugin by, so only the first has to enter it.
type memos struct {
	mu       sync.Mutex
	byAction map[string]*memo
	swept    time.Time
}

type memo struct {
	request  *abi.Request
	response []byte // encoded
	result   abi.Result
	used     bool // since the last sweep
}

func (m *memo) expects(response *abi.Response) bool {
	return bytes.Equal(marshal(response), m.response)
}

// find returns nil if nothing is known of the action, which may be nil itself.
func (ms *memos) find(action *abi.Action) *memo {
	if action == nil {
		return nil
	}
	key := memoKey(action)
	ms.mu.Lock()
	defer ms.mu.Unlock()
	found := ms.byAction[string(key)]
	if found != nil {
		found.used = true
	}
	return found
}

// keep remembers an action that took one request, if it can come again.
func (ms *memos) keep(action *abi.Action, request *abi.Request, response *abi.Response, result *abi.Result) {
	if action == nil || action.Last || !result.Reusable || result.Outcome != abi.Outcome_OUTCOME_DONE {
		return
	}
	key := memoKey(action)
	kept := &memo{request: request, response: marshal(response), result: *result, used: true}
	written := append(marshal(request), marshal(result)...)
	if len(key)+len(kept.response)+len(written) > maxMemoBytes || countFields(written, maxNesting) > maxMemoFields {
		return
	}

	ms.mu.Lock()
	defer ms.mu.Unlock()
	if time.Since(ms.swept) > memoLifetime {
		ms.sweep()
	}
	if len(ms.byAction) < maxMemos {
		ms.byAction[string(key)] = kept
	}
}

func (ms *memos) sweep() {
	maps.DeleteFunc(ms.byAction, func(_ string, m *memo) bool {
		unused := !m.used
		m.used = false
		return unused
	})
	ms.swept = time.Now()
}

// memoKey encodes all of an action that a reusable result may depend on.
func memoKey(action *abi.Action) []byte {
	alike := *action
	alike.Key, alike.Sequence, alike.Last = "", 0, false
	if action.Content != nil {
		content := *action.Content
		content.Length, alike.Content = 0, &content
	}
	return marshal(&alike)
}
