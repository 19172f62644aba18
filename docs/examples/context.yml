name: Context
on: [pull_request]
permissions:
  contents: read

jobs:
  context:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 2 # The base, for the diff.
          persist-credentials: false
      # Put in this repository's owner, and a commit of it.
      - uses: OWNER/context-test@0000000000000000000000000000000000000000
        with:
          strict: true
