version: "2"

run:
  timeout: 20m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - forbidigo
    - gocritic
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
    - usestdlibvars

  exclusions:
    presets: [std-error-handling]
    rules:
      # A test reads better when it names its object, and its inputs are untidy on purpose.
      - {path: _test\.go, linters: [unparam], text: always receives}
      - {path: _test\.go, linters: [gocritic], text: mapKey}

  settings:
    forbidigo:
      forbid:
        - {pattern: '^time\.Sleep$', msg: wait for a condition or use the injected clock}
        - {pattern: '^context\.TODO$', msg: pass the caller's context}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowedPackages: [github.com/berth/berth/internal/engine/enginetest]}]
    staticcheck:
      dot-import-whitelist: [github.com/berth/berth/internal/engine/enginetest]

    # Imports point down the table in docs/architecture.md. Each rule lists the
    # internal packages that its folders may import.
    depguard:
      rules:
        facts:
          list-mode: lax
          files: ["**/internal/model/*.go", "**/internal/keyed/*.go", "**/internal/document/*.go", "**/internal/version/*.go", "**/internal/otherapis/*/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/otherapis
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
        rules:
          list-mode: lax
          files: ["**/internal/gang/*.go", "**/internal/reservation/*.go", "**/internal/quota/*.go", "**/internal/load/*.go", "**/internal/device/*.go", "**/internal/numa/*.go", "**/internal/disruption/*.go", "**/internal/timeline/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/otherapis
            - github.com/berth/berth/internal/model
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
        config:
          list-mode: lax
          files: ["**/internal/config/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/model
          deny:
            - pkg: github.com/berth/berth/internal
        ledger:
          list-mode: lax
          files: ["**/internal/ledger/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/timeline
            - github.com/berth/berth/internal/gang
            - github.com/berth/berth/internal/reservation
            - github.com/berth/berth/internal/quota
            - github.com/berth/berth/internal/load
            - github.com/berth/berth/internal/device
            - github.com/berth/berth/internal/numa
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
        policy:
          list-mode: lax
          files: ["**/internal/policy/*.go", "**/internal/domain/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/timeline
            - github.com/berth/berth/internal/gang
            - github.com/berth/berth/internal/quota
            - github.com/berth/berth/internal/ledger
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
        placement:
          list-mode: lax
          files: ["**/internal/placement/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/timeline
            - github.com/berth/berth/internal/gang
            - github.com/berth/berth/internal/reservation
            - github.com/berth/berth/internal/quota
            - github.com/berth/berth/internal/load
            - github.com/berth/berth/internal/device
            - github.com/berth/berth/internal/numa
            - github.com/berth/berth/internal/ledger
            - github.com/berth/berth/internal/domain
          deny:
            - pkg: github.com/berth/berth/internal
        planner:
          list-mode: lax
          files: ["**/internal/planner/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/timeline
            - github.com/berth/berth/internal/gang
            - github.com/berth/berth/internal/reservation
            - github.com/berth/berth/internal/quota
            - github.com/berth/berth/internal/disruption
            - github.com/berth/berth/internal/ledger
            - github.com/berth/berth/internal/domain
            - github.com/berth/berth/internal/policy
            - github.com/berth/berth/internal/placement
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
            - pkg: k8s.io/client-go
        queue:
          list-mode: lax
          files: ["**/internal/queue/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/keyed
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
        status:
          list-mode: lax
          files: ["**/internal/status/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/keyed
            - github.com/berth/berth/internal/gang
            - github.com/berth/berth/internal/reservation
            - github.com/berth/berth/internal/quota
            - github.com/berth/berth/internal/ledger
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
        engine:
          list-mode: lax
          files: ["**/internal/engine/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/otherapis
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/timeline
            - github.com/berth/berth/internal/gang
            - github.com/berth/berth/internal/reservation
            - github.com/berth/berth/internal/quota
            - github.com/berth/berth/internal/load
            - github.com/berth/berth/internal/device
            - github.com/berth/berth/internal/numa
            - github.com/berth/berth/internal/ledger
            - github.com/berth/berth/internal/domain
            - github.com/berth/berth/internal/placement
            - github.com/berth/berth/internal/policy
            - github.com/berth/berth/internal/planner
            - github.com/berth/berth/internal/queue
            - github.com/berth/berth/internal/keyed
            - github.com/berth/berth/internal/status
          deny:
            - pkg: github.com/berth/berth/internal
            - pkg: k8s.io/kubernetes
            - pkg: k8s.io/client-go/kubernetes
        kinds:
          list-mode: lax
          files: ["**/internal/kinds/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/otherapis
            - github.com/berth/berth/internal/model
            - github.com/berth/berth/internal/engine
          deny:
            - pkg: github.com/berth/berth/internal
        edges:
          list-mode: lax
          files: ["**/internal/kube/*.go", "**/internal/writer/*.go", "**/internal/server/*.go", "**/internal/replica/*.go", "!$test"]
          deny:
            - pkg: github.com/berth/berth/internal/app
            - pkg: github.com/berth/berth/internal/advice
            - pkg: github.com/berth/berth/internal/cli
            - pkg: github.com/berth/berth/internal/dashboard
            - pkg: github.com/berth/berth/internal/snapshot
            - pkg: github.com/berth/berth/internal/proposal
        advice:
          list-mode: lax
          files: ["**/internal/advice/*.go", "**/internal/snapshot/*.go", "**/internal/proposal/*.go", "**/internal/replay/**", "**/internal/shadow/*.go", "!$test"]
          deny:
            - pkg: github.com/berth/berth/internal/app
            - pkg: github.com/berth/berth/internal/cli
            - pkg: github.com/berth/berth/internal/dashboard
            - pkg: github.com/berth/berth/internal/writer
        no-servers:
          list-mode: lax
          files: [$all, "!**/internal/sandbox/**", "!**/cmd/berth-sandbox/**", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/berth/berth/internal/sandbox
              desc: only the sandbox may link the API server and etcd
