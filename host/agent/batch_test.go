package agent

import (
	"strings"
	"testing"
)

func TestDeltasAreMergedWithoutAnAllocationEach(t *testing.T) {
	const deltas = 2000
	for protocol, event := range typicalDelta {
		body := strings.Repeat(sse(event), deltas)
		var got transcript
		allocations := testing.AllocsPerRun(3, func() { got, _ = replay(httpProtocols[protocol], "", strings.NewReader(body)) })
		if allocations > deltas/20 || got[0].Text != strings.Repeat("word", deltas) {
			t.Errorf("%s: %v allocations for %d deltas, giving %d bytes", protocol, allocations, deltas, len(got[0].Text))
		}
	}
}

var typicalDelta = map[string]string{
	"openai": `{"id":"chatcmpl-0123456789","object":"chat.completion.chunk","created":1800000000,"model":"some-model",` +
		`"choices":[{"index":0,"delta":{"content":"word"},"finish_reason":null}]}`,
	"openai-responses": `{"type":"response.output_text.delta","sequence_number":7,"item_id":"msg_0123456789","output_index":0,"delta":"word"}`,
	"anthropic":        `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"word"}}`,
	"ag-ui":            `{"type":"TEXT_MESSAGE_CONTENT","messageId":"0123456789","delta":"word"}`,
	"ai-sdk":           `{"type":"text-delta","id":"0","delta":"word"}`,
}

func BenchmarkDecodeDelta(b *testing.B) {
	const deltas = 1000
	for protocol, event := range typicalDelta {
		body := strings.Repeat(sse(event), deltas)
		b.Run(protocol, func(b *testing.B) {
			for b.Loop() {
				_, _ = replay(httpProtocols[protocol], "", strings.NewReader(body))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*deltas), "ns/delta")
		})
	}
}
