# A longer lifecycle, for a feature that users will see:
#
#     git vibe ship start --manifest contrib/manifests/feature.yaml --agent claude -f task.md --await
#
# Both write stages are proven against the commit that the lifecycle started from, so `document` stands for the
# whole change, and it is the one that is sealed. `audit` and `dou` come after it because they must read the last write.
name: feature
controls: [approve, interrupt, force-audit, accept-dou, fallback]
stages:
  - id: research
    phase: read
    brief: |
      Find out what the task touches, and propose nothing yet.

      Read the code, its tests and its history (`git log -S`). Run the product as a user would today.

      Your report must hold how it behaves now, the modules involved, the conventions that they follow, and each
      question that the task leaves open. Set `status: blocked` if one of those needs a person's answer.
  - id: design
    phase: read
    fallback: research
    brief: |
      Choose how the feature will work.

      Read the research. Weigh at least two designs by what a user would see and by how much code each takes.

      Your report must hold the chosen interface with an example, what happens on bad input, the steps to build it,
      the tests that will show it, and why the other design lost. Set `next_stage: research` if you lack a fact.
  - id: implement
    phase: write
    brief: |
      Build the design, with tests that fail without it. Leave the manual to the `document` stage.

      If a later stage has sent the work back, its findings are why you are here: fix or answer each one.

      Your report must hold what you changed, the commands that you ran with their results, and where you departed
      from the design. Set `next_stage: design` if it cannot work.
  - id: review
    phase: read
    fallback: implement
    brief: |
      Review the change as its next maintainer would.

      Read the whole diff and the code around it. Look for wrong behaviour, missed edge cases, needless complexity
      and logic that the project already has.

      Your report must list each finding with its file, line and fix. Set `status: completed` whatever you found,
      and `next_stage: implement` if anything must be fixed.
  - id: security
    phase: read
    fallback: implement
    brief: |
      Follow each new input from where it enters to where it is used.

      Look for text that reaches a shell, a query, a path or a page unescaped, for secrets in logs, and for work
      that grows without a limit.

      Your report must name each input, what checks it, and any that nothing checks. Set `status: completed`
      whatever you found, and `next_stage: implement` if anything must be fixed.
  - id: document
    phase: write
    brief: |
      Write the manual's page and the changelog's entry. Change no code.

      Read the design and the diff, and run every example before you write it down.

      Your report must list the pages that you changed. Set `next_stage: implement` if the product does not do
      what the design says.
  - id: audit
    phase: read
    agent: codex # a second agent, whatever `next_agent` the earlier stages name
    fallback: implement
    brief: |
      Try to disprove the claim that the task is done.

      Read the task, then the diff, and only then the earlier reports. Follow the new page of the manual to the
      letter, and run the product on inputs that its tests do not use.

      Your report must give each claim that you checked, the command that you ran, and what you saw. Set
      `status: completed` whatever you found. If a claim fell, set `next_stage` to `implement` or `document`.
  - id: dou
    phase: read
    fallback: document
    brief: |
      Apply the Definition of Undone: list what would still stop this feature from reaching its users.

      Go through installing, upgrading, the help text and the error messages.

      Your report must describe each open finding and say what would close it. List them in `findings` too,
      with those that the operator has accepted, and set `status: completed` when the list is whole.
