package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

// baseline is the least that a streaming bot can do: it copies the model's raw text into one
// message, once a second, with no Markdown, splitting, retries, store or sandbox.
type baseline struct {
	url    string
	client http.Client
}

func runBaseline(url string) {
	b := &baseline{url: url, client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}}
	for offset := int64(0); ; {
		for _, update := range b.call("getUpdates", map[string]any{"offset": offset, "timeout": 50}).Array() {
			offset = update.Get("update_id").Int() + 1
			go b.answer(update.Get("message.chat.id").Int(), update.Get("message.text").String())
		}
	}
}

func (b *baseline) answer(chat int64, question string) {
	stream := b.post("model/openai", map[string]any{"messages": []any{map[string]any{"content": question}}})
	defer stream.Close()
	var text []byte
	var message int64
	var next time.Time
	show := func() {
		method := "editMessageText"
		if message == 0 {
			method = "sendMessage"
		}
		next = time.Now().Add(time.Second)
		sent := b.call(method, map[string]any{"chat_id": chat, "message_id": message, "text": string(text)})
		message = max(message, sent.Get("message_id").Int())
	}
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if delta := gjson.GetBytes(lines.Bytes(), "choices.0.delta.content").String(); delta != "" {
			if text = append(text, delta...); time.Now().After(next) {
				show()
			}
		}
	}
	show()
}

func (b *baseline) call(method string, params map[string]any) gjson.Result {
	body := b.post(method, params)
	defer body.Close()
	data, _ := io.ReadAll(body) // a short read shows as a lost reply
	return gjson.GetBytes(data, "result")
}

func (b *baseline) post(method string, params map[string]any) io.ReadCloser {
	data, _ := json.Marshal(params)
	response, err := b.client.Post(b.url+"/"+method, "application/json", bytes.NewReader(data))
	if err != nil {
		return http.NoBody
	}
	return response.Body
}
