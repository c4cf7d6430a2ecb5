package main

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/tidwall/gjson"
)

// runACP is an agent on standard input and output, which passes on what the model at url says.
func runACP(url string) {
	respond := func(request gjson.Result, result string) {
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id").Raw, result)
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		switch request := gjson.Parse(requests.Text()); request.Get("method").Str {
		case "initialize":
			respond(request, `{"protocolVersion":1}`)
		case "session/new":
			respond(request, fmt.Sprintf(`{"sessionId":"s%d"}`, request.Get("id").Int()))
		case "session/prompt":
			go func() {
				relay(url, request.Get("params"))
				respond(request, `{"stopReason":"end_turn"}`)
			}()
		}
	}
}

func relay(url string, prompt gjson.Result) {
	const update = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%s,` +
		`"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s}}}}` + "\n"
	response, err := http.Post(url, "application/json", strings.NewReader(prompt.Raw))
	if err != nil {
		log.Print(err)
		return
	}
	defer response.Body.Close()
	session := prompt.Get("sessionId").Raw
	for deltas := bufio.NewScanner(response.Body); deltas.Scan(); {
		fmt.Printf(update, session, deltas.Bytes())
	}
}
