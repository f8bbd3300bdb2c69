name: dou
stages:
  - id: dou
    phase: read
    brief: |
      Apply the Definition of Undone: list what would still stop this project, or the part that the task names,
      from reaching its users.

      Read the README and follow it as a new user would. Then check the tests, documentation, changelog, error
      messages, upgrade path and packaging, and look for leftovers such as TODOs or stubs.

      Your report must describe each open finding, with where it is and what would close it.

      List them in `findings` too; `findings: []` means ready. Set `status: completed` when the list is whole.
