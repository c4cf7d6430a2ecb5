version: "2"

run:
  allow-serial-runners: true
  build-tags: [browser, cluster, interop]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 25
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        abi-imports-nothing-of-ours:
          files: ["**/abi/**"]
          deny:
            - pkg: github.com/openclawd/openclawd/host
            - pkg: github.com/openclawd/openclawd/sdk
            - pkg: github.com/openclawd/openclawd/plugins
        plugins-use-only-the-sdk:
          files: ["**/sdk/**", "**/plugins/*/**", "!$test"]
          deny:
            - pkg: github.com/openclawd/openclawd/host
        the-host-knows-no-plugin:
          files: ["**/host/**", "!$test", "!**/testdata/**"]
          deny:
            - pkg: github.com/openclawd/openclawd/sdk
            - pkg: github.com/openclawd/openclawd/plugins
        pure-packages-do-no-io:
          files: ["**/host/turn/*", "**/host/redact/*", "**/host/markdown/*", "**/host/reply/*", "**/host/delivery/*", "!$test"]
          list-mode: lax
          allow:
            - net/url
            - github.com/openclawd/openclawd/host/turn
            - github.com/openclawd/openclawd/host/redact
            - github.com/openclawd/openclawd/host/markdown
            - github.com/openclawd/openclawd/host/reply
            - github.com/openclawd/openclawd/host/delivery/ledger
          deny:
            - pkg: os
            - pkg: net
            - pkg: log
            - pkg: context
            - pkg: github.com/openclawd/openclawd/host
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/openclawd/openclawd
