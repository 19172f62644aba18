# yaml-language-server: $schema=./schema/contract.schema.json
version: 1
strict: true
ignore: [fixtures/**]
assertions:
  - {id: recordings, expect: available, contains: "Never edit a recording", cwd: [., src/ctxtest, tests]}
  - {id: last-rule, expect: available, contains: "Run `make lint` and `make test` before you commit."}
  - {id: no-fixtures, expect: unavailable, source: "fixtures/**", touching: []}
  - {id: same-text, expect: parity, of: instructions}
  - {id: lean, expect: budget, max_bytes: 2000}
