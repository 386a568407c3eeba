# Copy to .github/workflows/. A live preview, with approval digests, for branches of this repository.
name: Live preview

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: live-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: (umask 077 && printf '%s' "$CONTENT" > "$RUNNER_TEMP/kubeconfig")
      # Name the repository in which you keep Stackwright.
      - uses: your-org/stackwright@v0.1.0
        with:
          mode: live
          files: manifests
          environment: production
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          STACKWRIGHT_BACKEND_URL: ${{ vars.STACKWRIGHT_BACKEND_URL }}
          STACKWRIGHT_PASSPHRASE: ${{ secrets.STACKWRIGHT_PASSPHRASE }}
