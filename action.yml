name: memstat gate
description: Fails the job when a JVM's native memory is over a learnt budget. It compiles nothing.
inputs:
  package:
    description: The path or https URL of memstat's tarball for the runner's machine.
    required: true
  sha256:
    description: The tarball's checksum. Required with a URL.
    default: ""
  run:
    description: The workload, as a bash script. Without one, memstat is only put on PATH.
    default: ""
  folder:
    description: The folder that `memstat learn` wrote.
    default: memory
  jvm:
    description: Where the workload starts several JVMs, a part of the main class or command line of the one to measure.
    default: ""
outputs:
  dump:
    description: The path of the run's dump, to upload or to explain.
    value: ${{ steps.gate.outputs.dump }}
runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      env:
        INPUT_PACKAGE: ${{ inputs.package }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_FOLDER: ${{ inputs.folder }}
        INPUT_JVM: ${{ inputs.jvm }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action.sh"
