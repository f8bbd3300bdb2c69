name: ship
stages:
  - id: plan
    phase: read
    brief: |
      Decide how the task should be done, so that the next stage can do it without guessing.

      Read the task, the code that it touches, the tests around that code, and the project's own guidelines.
      If the task is a fault, reproduce it.

      Your report must hold:
      - what is wrong or missing, with file and line;
      - the changes to make, in order, and what to leave alone;
      - the tests to add, each of which fails today and passes afterwards;
      - the risks, and any expectation of an existing test that will have to change.

      If the task is unclear or cannot be done, set `status: blocked` and ask your question in the report.
  - id: implement
    phase: write
    brief: |
      Do the task, and add the tests that show it.

      Read the plan first, then any review, audit or dou report below: where there is one, its findings are why
      you are here, and each must be fixed or answered. Depart from the plan where it is wrong.

      Your report must hold what you changed and why, the tests that you added, the commands that you ran with
      their results, where you departed from the plan, and anything left undone.

      Set `status: completed` only if all of the task is done. Set `next_stage: plan` if the plan cannot work.
  - id: review
    phase: read
    fallback: implement
    brief: |
      Review the change as its next maintainer would.

      Read the whole diff and the code around it, then the implementer's report. Look for wrong behaviour, missed
      edge cases, needless complexity, logic written twice, and departures from the project's conventions.

      Your report must list each finding with its file and line, why it matters, and the fix, with those that
      must be fixed apart from those that are taste. Say so if you found none.

      Set `status: completed` when you have finished reviewing, whatever you found. If anything must be fixed,
      also set `next_stage: implement`.
  - id: audit
    phase: read
    fallback: implement
    brief: |
      Try to disprove the claim that the task is done.

      Read the task, then the diff, and only then the earlier reports. Run the product on inputs that its tests do
      not use. Look for answers that are hard-coded, tests that assert nothing or were weakened, parts of the task
      that were dropped, and statements in the reports that the code does not bear out.

      Your report must give each claim that you checked, the command that you ran, and what you saw.

      Set `status: completed` when you have finished auditing, and list each claim that fell in `findings`, or give
      `findings: []`. If any fell, also set `next_stage: implement`:
      the work cannot be sealed until a later audit lets it stand.
  - id: dou
    phase: read
    fallback: implement
    brief: |
      Apply the Definition of Undone: list what would still stop this work from reaching its users.

      Read the task, the diff and the earlier reports. Then go through the change as a user and as whoever releases
      it: documentation, changelog, error messages, upgrade path, packaging, and leftovers such as TODOs or stubs.

      Your report must describe each open finding and say what would close it. Include the findings that the operator
      has accepted too, if they are still open.

      List them in `findings` too; `findings: []` means ready. Set `status: completed` when the list is
      whole. Set `next_stage: implement` only for findings that no operator should accept.
