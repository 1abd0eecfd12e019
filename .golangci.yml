version: "2"

run:
  build-tags: [bench]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnil
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors
        - G115 # ID layouts convert between integer types by design
        - G304 # files are named by whoever runs the command
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true
    # A request flows one way: server, commands, scheme, store. Only cli wires them together.
    depguard:
      rules:
        product:
          files: ["!$test", "!**/testenv/*.go", "!**/storetest/*.go", "!**/integration/**"]
          deny:
            - {pkg: idmint/testenv, desc: only tests start servers}
            - {pkg: idmint/backends/store/storetest, desc: only tests start servers}
        settings:
          files: ["**/backends/**", "**/commands/*.go", "**/coupon/**", "**/server/**"]
          deny:
            - {pkg: idmint/cli, desc: cli wires the parts together}
            - {pkg: idmint/conf, desc: cli passes each part its own options}
        server:
          files: ["**/server/*.go", "**/server/admin/*.go", "!$test"]
          deny:
            - {pkg: idmint/backends, desc: the server knows no IDs}
            - {pkg: idmint/commands, desc: the server declares its handler}
            - {pkg: idmint/coupon, desc: the server knows no coupons}
        commands:
          files: ["**/commands/*.go", "!$test"]
          deny:
            - {pkg: database/sql, desc: commands hold no SQL}
            - {pkg: net$, desc: commands hold no sockets}
        backends:
          files: ["**/backends/**", "**/coupon/**", "!$test"]
          deny:
            - {pkg: idmint/server, desc: backends know no RESP}
            - {pkg: idmint/commands, desc: backends know no RESP}
            - {pkg: github.com/tidwall/redcon, desc: backends know no RESP}
        store:
          files: ["**/backends/store/*.go", "!$test"]
          deny:
            - {pkg: idmint/backends/, desc: the store imports no scheme and no node}
            - {pkg: idmint/coupon, desc: the store imports no scheme and no node}
        schemes:
          files: ["**/backends/{segment,snowflake,objectid,uuid}/**", "**/coupon/*.go", "!$test"]
          deny:
            - {pkg: database/sql, desc: schemes hold no SQL}
            - {pkg: idmint/backends/segment$, desc: schemes do not import each other}
            - {pkg: idmint/backends/snowflake$, desc: schemes do not import each other}
            - {pkg: idmint/backends/objectid$, desc: schemes do not import each other}
            - {pkg: idmint/backends/uuid$, desc: schemes do not import each other}
            - {pkg: idmint/coupon$, desc: schemes do not import each other}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs and draw seeded numbers.
      - path: (_test\.go$|^testenv/|^integration/|/storetest/)
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [idmint]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
