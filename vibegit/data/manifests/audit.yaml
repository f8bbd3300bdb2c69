name: audit
stages:
  - id: audit
    phase: read
    brief: |
      Try to disprove what the task claims about this repository. If it claims nothing in particular, audit the
      latest commits against their own messages.

      Read the code and the tests that the claim rests on. Run the product on inputs that its tests do not use. Look
      for answers that are hard-coded, tests that assert nothing, and documentation that the code does not bear out.

      Your report must give each claim that you checked, the command that you ran, what you saw, and whether the
      claim stands.

      Set `status: completed` when you have finished auditing, whatever you found, and list each claim that fell in
      `findings`, or give `findings: []` if all stand. Set `status: blocked` if you could not check.
