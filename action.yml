name: Stackwright preview
description: Previews what a pull request does to your stacks, and keeps one comment up to date

inputs:
  mode:
    description: >-
      `offline` compares two revisions and needs no credentials. `live` previews against real state.
      `comment` only posts the report that another job saved.
    default: offline
  files:
    description: The manifest files and folders, one on each line
    default: ""
  base:
    description: The commit to compare with. A live preview without one runs every stack
    default: ${{ github.event.pull_request.base.sha }}
  render-command:
    description: A shell command that prints the manifests, run in each revision
    default: ""
  env-file:
    description: Values for the variables in the manifests
    default: ""
  environment:
    description: Part of every stack's name. Each environment has a comment of its own
    default: default
  report:
    description: Where the JSON report is saved, or in the mode `comment` where it is read
    default: stackwright-preview.json
  comment:
    description: Whether to post the comment. The job summary is always written
    default: "true"
  number:
    description: The pull request's number
    default: ${{ github.event.pull_request.number }}
  token:
    description: "Needs `pull-requests: write`. Only the step that posts sees it"
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        MODE: ${{ inputs.mode }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/stackwright"
        "$RUNNER_TEMP/stackwright/bin/pip" install --quiet --no-compile "$GITHUB_ACTION_PATH"
        if [[ $MODE == live ]]; then "$RUNNER_TEMP/stackwright/bin/stackwright" tools install; fi

    # Inputs reach the scripts as variables, so that the shell never reads one as code.
    - name: Preview
      id: preview
      if: inputs.mode != 'comment'
      shell: bash
      env:
        MODE: ${{ inputs.mode }}
        FILES: ${{ inputs.files }}
        BASE: ${{ inputs.base }}
        REPORT: ${{ inputs.report }}
        STACKWRIGHT_RENDER_COMMAND: ${{ inputs.render-command }}
        STACKWRIGHT_ENV_FILE: ${{ inputs.env-file }}
        STACKWRIGHT_ENVIRONMENT: ${{ inputs.environment }}
      run: |
        arguments=(--output json)
        case $MODE in
          offline) arguments+=("--base=${BASE:?an offline preview needs the input base}") ;;
          live) if [[ -n $BASE ]]; then arguments+=("--since=$BASE"); fi ;;
          *) echo "mode must be offline, live or comment" >&2; exit 2 ;;
        esac
        while IFS= read -r path; do
          if [[ -n $path ]]; then arguments+=("--filename=$path"); fi
        done <<< "$FILES"
        code=0
        "$RUNNER_TEMP/stackwright/bin/stackwright" preview "${arguments[@]}" > "$REPORT" || code=$?
        # A failure that is in the report is posted first, and fails the job afterwards.
        if [[ ! -s $REPORT ]]; then exit "$code"; fi
        echo "code=$code" >> "$GITHUB_OUTPUT"

    - name: Comment
      shell: bash
      env:
        REPORT: ${{ inputs.report }}
        GITHUB_TOKEN: ${{ inputs.token }}
        STACKWRIGHT_NUMBER: ${{ inputs.number }}
        STACKWRIGHT_ENVIRONMENT: ${{ inputs.environment }}
        STACKWRIGHT_SUMMARY_ONLY: ${{ inputs.comment != 'true' }}
      run: |
        "$RUNNER_TEMP/stackwright/bin/stackwright" comment --forge github -- "$REPORT"

    - name: Fail if the preview did
      if: inputs.mode != 'comment'
      shell: bash
      env:
        CODE: ${{ steps.preview.outputs.code }}
      run: exit "$CODE"
