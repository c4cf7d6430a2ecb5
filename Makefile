# Needs only Go and make. Tools are built into bin/tools on first use.

PLUGINS := $(patsubst plugins/%/plugin.toml,%,$(wildcard plugins/*/plugin.toml))
TOOLS   := $(CURDIR)/bin/tools
VERSION := $(shell sed -n 's/^const version = "\(.*\)"/\1/p' cmd/openclawd/version.go)
FROZEN  := testdata/frozen

# As in .goreleaser.yaml.
BUILD   := CGO_ENABLED=0 go build -tags embedwasm -trimpath -ldflags '-s -w'
TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# The packages whose goroutines share state.
CONCURRENT := ./host $(addprefix ./host/,agent api channel cluster daemon egress hosting plugin store)

.PHONY: run build wasm test test-more race cross lint check-generated check-abi generate freeze snapshot release clean
.PHONY: bench

run: build
	bin/openclawd serve $(ARGS)

build: wasm
	$(BUILD) -o bin/openclawd ./cmd/openclawd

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

race:
	go test -race $(CONCURRENT)

cross: wasm
	for target in $(TARGETS); do GOOS=$${target%/*} GOARCH=$${target#*/} $(BUILD) -o /dev/null ./cmd/openclawd || exit 1; done

lint: $(TOOLS)/golangci-lint
	go vet ./...
	GOOS=wasip1 GOARCH=wasm go vet ./sdk $(PLUGINS:%=./plugins/%/cmd)
	$(TOOLS)/golangci-lint run

# Each of these prints Markdown tables. Chat SDK and OpenClaw are measured where they are installed:
# run npm install in bench/peers with Node 24, or name another folder and Node with PEERS and NODE.
BENCHES := $(addprefix bench-,peers scale variants faults channels features hosting code)
PEERS   ?= bench/peers
NODE    ?= node
SEED    ?= 1
CHATS   ?= 100
REPLIES := bin/load replies -seed $(SEED) -peers $(PEERS) -node $(NODE)

.PHONY: $(BENCHES) bench-soak bin/load
.NOTPARALLEL:

bench: $(BENCHES)

$(BENCHES) bench-soak: bin/load

bin/load: build
	go build -o $@ ./bench/load

bench-peers:
	@$(REPLIES) -chats $(CHATS)
	@bin/load start -peers $(PEERS) -node $(NODE)

bench-scale:
	@$(REPLIES) -chats 1000 -bots baseline,openclawd
	@$(REPLIES) -chats 5000 -bots baseline,openclawd -ramp 8s

bench-variants:
	@$(REPLIES) -chats 100 -bots openclawd,process,native,block,progress,blocks,off
	@$(REPLIES) -chats 100 -bots openclawd -size 12000
	@$(REPLIES) -chats 60 -bots openai,openai-responses,anthropic,ag-ui,ai-sdk,acp -ramp 1s

bench-faults:
	@$(REPLIES) -chats 20 -ramp 1s -faults
	@$(REPLIES) -chats 20 -ramp 1s -kill 5s

bench-channels:
	@bin/load channels -seed $(SEED)

bench-features:
	@for command in push turns tenants replay uploads; do bin/load $$command || exit 1; done

bench-hosting:
	@bin/load neighbours
	@bin/load idle

bench-code:
	go test -p 1 -timeout 30m -run '^$$' -bench . -benchmem ./...

bench-soak:
	@bin/load soak -seed $(SEED)

generate: $(TOOLS)/buf $(TOOLS)/protoc-gen-go-lite
	cd abi && PATH="$(TOOLS):$$PATH" buf generate
	cd host/delivery/ledger && PATH="$(TOOLS):$$PATH" buf generate --template $(CURDIR)/abi/buf.gen.yaml
	go generate ./...

check-generated:
	go mod tidy -diff
	@changes() { git status --porcelain; git diff; }; before=$$(changes); \
	$(MAKE) --no-print-directory generate || exit 1; \
	[ "$$before" = "$$(changes)" ] || { git status --short; echo 'Generated files were out of date, and have been rewritten.'; exit 1; }

check-abi: $(TOOLS)/buf
	for image in $(FROZEN)/*/abi.binpb; do $(TOOLS)/buf breaking abi --against $$image || exit 1; done

# Records what later versions must still understand. A released version's folder is never recorded again.
freeze: $(TOOLS)/buf
	@[ -z "$$(git tag --list v$(VERSION))" ] || { echo '$(VERSION) has been released: raise the version first.'; exit 1; }
	mkdir -p $(FROZEN)/$(VERSION)
	$(TOOLS)/buf build abi --exclude-source-info -o $(FROZEN)/$(VERSION)/abi.binpb
	go test -count=1 -run Frozen ./cmd/openclawd ./internal/frozen -freeze $(VERSION)

GORELEASER ?= $(TOOLS)/goreleaser

snapshot: wasm $(GORELEASER)
	VERSION=$(VERSION) $(GORELEASER) release --clean --snapshot

# goreleaser refuses a tree that differs from the tag.
release: wasm $(GORELEASER)
	GORELEASER_CURRENT_TAG=v$(VERSION) $(GORELEASER) release --clean

clean:
	rm -rf bin dist plugins/build

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/buf:
	GOBIN=$(TOOLS) go install github.com/bufbuild/buf/cmd/buf@v1.75.0

$(TOOLS)/protoc-gen-go-lite:
	GOBIN=$(TOOLS) go install github.com/aperturerobotics/protobuf-go-lite/cmd/protoc-gen-go-lite@v0.17.0

$(TOOLS)/dendrite:
	GOBIN=$(TOOLS) go install github.com/matrix-org/dendrite/cmd/dendrite@v0.13.8

$(TOOLS)/goreleaser:
	GOBIN=$(TOOLS) go install github.com/goreleaser/goreleaser/v2@v2.17.0
