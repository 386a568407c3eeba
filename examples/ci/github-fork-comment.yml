# Copy to .github/workflows/. The second job for forks: it can write, so it checks nothing out and reads the report as data.
name: Fork comment

on:
  workflow_run:
    workflows: [Fork preview]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

concurrency:
  group: fork-comment-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.head_repository.full_name != github.repository
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    steps:
      # The number comes from GitHub and not from the artifact, or a fork could choose where its text is posted.
      # A run for a commit that is no longer the newest finds none.
      - name: Find the pull request
        id: request
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
        run: |
          number=$(gh api --method GET "repos/$GITHUB_REPOSITORY/pulls" --raw-field "head=$BRANCH" \
            --jq 'map(select(.head.sha == env.COMMIT)) | .[0].number // empty')
          echo "number=$number" >> "$GITHUB_OUTPUT"
      - uses: actions/download-artifact@v4
        if: steps.request.outputs.number != ''
        with:
          name: stackwright-preview
          path: ${{ runner.temp }}/report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      # Name the repository in which you keep Stackwright.
      - uses: your-org/stackwright@v0.1.0
        if: steps.request.outputs.number != ''
        with:
          mode: comment
          report: ${{ runner.temp }}/report/stackwright-preview.json
          number: ${{ steps.request.outputs.number }}
          environment: production
