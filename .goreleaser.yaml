# Run it through `make release` or `make snapshot`, which build the WASM first and set VERSION.
version: 2
project_name: openclawd

builds:
  - main: ./cmd/openclawd
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # As BUILD in the Makefile, and with the commit whatever GOFLAGS says.
    env: [CGO_ENABLED=0]
    tags: [embedwasm]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    files: [LICENSE, README.md, CHANGELOG.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The openclawd authors
    description: |-
      streams LLM agents' replies into chat platforms
      It cuts, formats, paces and retries replies once, for every channel.
      A channel is a small sandboxed plugin that never sees its token.
    license: MIT
    section: net
    dependencies: [ca-certificates, passwd]
    scripts:
      preinstall: packaging/deb/preinst
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
      postremove: packaging/deb/postrm
    contents:
      - src: packaging/deb/openclawd.service
        dst: /usr/lib/systemd/system/openclawd.service
        file_info: { mode: 0644 }
      # Only root and the service can enter it, so any file in it can hold a secret.
      - dst: /etc/openclawd
        type: dir
        file_info: { mode: 0750, group: openclawd }
      - src: packaging/deb/openclawd.toml
        dst: /etc/openclawd/openclawd.toml
        type: config
        file_info: { mode: 0644 }
      - src: LICENSE
        dst: /usr/share/doc/openclawd/copyright
      - src: CHANGELOG.md
        dst: /usr/share/doc/openclawd/CHANGELOG.md
      - src: docs
        dst: /usr/share/doc/openclawd/docs
        type: tree

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.VERSION }}+{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
