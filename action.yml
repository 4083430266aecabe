name: formal
description: Hold a build of LLVM to the legality rules of MLIR's GPU ops

inputs:
  llvm:
    description: An install prefix or a build tree, or a release number to fetch
    required: true
  ops:
    description: Names, globs or dialects, separated by spaces. By default, every op
    default: ""
  baseline:
    description: A baseline file, whose findings do not fail the job
    default: ""
  against:
    description: A record file or a release number to judge the build against. By default, the nearest release
    default: ""
  changed:
    description: A revision. Only the ops that the changes since then can touch are checked
    default: ""
  arguments:
    description: Further options of `formal check`, separated by spaces
    default: ""

outputs:
  sarif:
    description: The path of the SARIF report; empty if the run wrote none
    value: ${{ steps.check.outputs.sarif }}
  junit:
    description: The path of the JUnit report; empty if the run wrote none
    value: ${{ steps.check.outputs.junit }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install formal
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/formal"
        "$RUNNER_TEMP/formal/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/requirements.lock" \
          "${GITHUB_ACTION_PATH}[ptxas]"
    - id: check
      name: formal check
      shell: bash
      # Inputs reach the script as variables, so the shell never runs them.
      env:
        LLVM: ${{ inputs.llvm }}
        OPS: ${{ inputs.ops }}
        BASELINE: ${{ inputs.baseline }}
        AGAINST: ${{ inputs.against }}
        CHANGED: ${{ inputs.changed }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -ra words <<< "${OPS//$'\n'/ } ${ARGUMENTS//$'\n'/ }"
        # A job may use the action twice, and must not get the first run's reports for the second.
        reports=$(mktemp -d "$RUNNER_TEMP/formal-reports.XXXXXX")
        status=0
        "$RUNNER_TEMP/formal/bin/formal" check "${words[@]}" "--llvm=${LLVM:?the input llvm is required}" \
          ${BASELINE:+"--baseline=$BASELINE"} ${AGAINST:+"--against=$AGAINST"} ${CHANGED:+"--changed=$CHANGED"} \
          --write "sarif=$reports/formal.sarif" --write "junit=$reports/formal.xml" \
          --write "markdown=$GITHUB_STEP_SUMMARY" || status=$?
        if [ -f "$reports/formal.sarif" ]; then echo "sarif=$reports/formal.sarif" >> "$GITHUB_OUTPUT"; fi
        if [ -f "$reports/formal.xml" ]; then echo "junit=$reports/formal.xml" >> "$GITHUB_OUTPUT"; fi
        exit "$status"
