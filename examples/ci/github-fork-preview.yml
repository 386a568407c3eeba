# Copy to .github/workflows/. The first of two jobs for forks: it may run their code, so it has no secret and cannot write.
name: Fork preview

on: pull_request

permissions:
  contents: read

jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Name the repository in which you keep Stackwright.
      - uses: your-org/stackwright@v0.1.0
        with:
          mode: offline
          files: manifests
          environment: production
          comment: "false"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: stackwright-preview
          path: stackwright-preview.json
