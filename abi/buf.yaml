version: v2
breaking:
  use:
    - WIRE
