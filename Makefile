# Needs only Go and make. Tools are built into bin/tools on first use.

PLUGINS := $(patsubst plugins/%/plugin.toml,%,$(wildcard plugins/*/plugin.toml))
TOOLS   := $(CURDIR)/bin/tools

.PHONY: run build wasm test test-more lint bench generate clean

run: build
	bin/openclawd serve $(ARGS)

build: wasm
	CGO_ENABLED=0 go build -tags embedwasm -trimpath -ldflags '-s -w' -o bin/openclawd ./cmd/openclawd

# Go's own cache decides what is stale, so an old module is never embedded.
wasm:
	@for plugin in $(PLUGINS); do \
		GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath -ldflags '-s -w' \
			-o plugins/build/$$plugin.wasm ./plugins/$$plugin/cmd || exit 1; \
	done

test:
	go test ./...

# The tests that take long or need more than Go: Node, Chromium, and servers that are built here.
test-more: $(TOOLS)/dendrite
	go test ./host/delivery -run Simulation -seeds 2000
	npm ci --ignore-scripts --no-audit --no-fund --prefix host/agent/testdata
	DENDRITE=$(TOOLS)/dendrite go test -tags interop -run 'Interop|Homeserver' ./host/agent ./plugins/matrix
	go test -count=1 -tags cluster ./internal/clustertest
	go test -tags browser ./host/ui
	examples/assemblyscript/check

lint: $(TOOLS)/golangci-lint
	go vet ./...
	GOOS=wasip1 GOARCH=wasm go vet ./sdk $(PLUGINS:%=./plugins/%/cmd)
	$(TOOLS)/golangci-lint run

bench: build
	go run ./bench/load
	go run ./bench/load neighbours
	go run ./bench/load idle
	go test -p 1 -timeout 30m -run '^$$' -bench . -benchmem ./...

generate: $(TOOLS)/buf $(TOOLS)/protoc-gen-go-lite
	cd abi && PATH="$(TOOLS):$$PATH" buf generate
	cd host/delivery/ledger && PATH="$(TOOLS):$$PATH" buf generate --template $(CURDIR)/abi/buf.gen.yaml
	go generate ./...

clean:
	rm -rf bin plugins/build

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/buf:
	GOBIN=$(TOOLS) go install github.com/bufbuild/buf/cmd/buf@v1.75.0

$(TOOLS)/protoc-gen-go-lite:
	GOBIN=$(TOOLS) go install github.com/aperturerobotics/protobuf-go-lite/cmd/protoc-gen-go-lite@v0.17.0

$(TOOLS)/dendrite:
	GOBIN=$(TOOLS) go install github.com/matrix-org/dendrite/cmd/dendrite@v0.13.8
