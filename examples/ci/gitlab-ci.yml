# Include this from .gitlab-ci.yml, and set these variables in the project:
#   STACKWRIGHT_SOURCE   what pip installs, such as git+URL@v0.1.0
#   GITLAB_TOKEN         an access token with the api scope, limited to the environment stackwright/comment
#   KUBECONFIG (a file), STACKWRIGHT_BACKEND_URL and STACKWRIGHT_PASSPHRASE, limited to stackwright/preview

stages: [preview, comment]

variables:
  GIT_DEPTH: "0"
  STACKWRIGHT_ENVIRONMENT: production
  STACKWRIGHT_FILENAME: manifests

.stackwright:
  image: python:3.11
  before_script:
    - pip install --quiet --no-compile "$STACKWRIGHT_SOURCE"
  artifacts:
    when: always
    paths: [stackwright-preview.json]

live-preview:
  extends: .stackwright
  stage: preview
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  environment: { name: stackwright/preview, action: verify }
  script:
    - stackwright tools install
    - stackwright preview --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o json > stackwright-preview.json

# Never run a fork's own pipeline in this project: it could ask for these variables. Run a pipeline on the
# default branch instead, with STACKWRIGHT_NUMBER set to the request's number. It reads the fork's files as data.
fork-preview:
  extends: .stackwright
  stage: preview
  rules:
    - if: $STACKWRIGHT_NUMBER && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - git fetch origin "refs/merge-requests/$STACKWRIGHT_NUMBER/head"
    - stackwright preview --base "$(git merge-base HEAD FETCH_HEAD)" --head FETCH_HEAD -o json > stackwright-preview.json

comment:
  extends: .stackwright
  stage: comment
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
    - if: $STACKWRIGHT_NUMBER && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  environment: { name: stackwright/comment, action: verify }
  variables:
    GIT_STRATEGY: none
  script:
    - stackwright comment stackwright-preview.json
