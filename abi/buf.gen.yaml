version: v2
plugins:
  - local: protoc-gen-go-lite
    out: .
    opt:
      - paths=source_relative
      - features=marshal+unmarshal+size
