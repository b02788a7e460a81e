version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - intrange
    - makezero
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # flags every integer conversion
        - G204 # commands are built from our own values
        - G304 # reading the files that a user names is the job
        - G404 # jitter and test data need no secure randomness
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test:
        begin: false
      tb:
        name: false
  exclusions:
    generated: lax
    presets:
      - std-error-handling
    rules:
      # Its use of unsafe is explained in write.go.
      - path: internal/store/compact/
        text: G103
      # Attribute names such as input_tokens are no credentials.
      - path: internal/audit/dialect/
        text: G101
      # Tests talk to their own servers, with made-up credentials.
      - path: _test\.go|admintest/
        linters: [gosec, noctx]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/retrylens/retrylens]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
