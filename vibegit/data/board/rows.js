// The words and marks for a run that lists and panels share.

const CAUSES = {
  proven: "Proven",
  verifier_failed: "Said done, but the verifier failed",
  no_change: "Said done, but changed nothing",
  unexpected_change: "Read-only work changed files",
  tests_changed: "Existing tests were changed",
  no_test_evidence: "No test shows the change",
  untested_change: "A changed function is untested",
  control_survived: "The tests pass without the change",
  could_not_verify: "The verifier could not run",
  claim_contradicts_exit: "Said done, but exited with an error",
  claim_contradicts_transcript: "Said done, but its output ends in an error",
  claim_contradicts_proof: "Said it failed, but the proof passed",
  claim_blocked: "The agent is blocked",
  claim_failed: "The agent gave up",
  claim_partial: "Partly done",
  report_missing: "No report",
  proof_undeclared: "Nothing was proven",
  execution_timed_out: "Timed out",
  execution_interrupted: "Stopped",
  execution_lost: "The supervisor was lost",
  delivery_invalidated: "No longer on its branch",
  untrusted_signer: "Signed by a key that is not enrolled",
  contested: "Two clones disagree",
};
const causeTitle = (cause) => CAUSES[cause] ?? sentence(words(cause));

/** The colour of a run. One that has been set aside, or an n that needs nobody, is grey. */
function toneOf(run) {
  if (!run.bucket) return "live";
  if (run.bucket === "f" && sectionOf.get(run.id) === "needs_you") return "n";
  if (isSetAside(run) || (run.bucket === "n" && !run.open)) return "none";
  return run.bucket;
}

function isSetAside(run) {
  if (run.discarded) return true;
  if (run.delivery !== "unverified") return false;
  return Boolean(run.superseded_by) || legs.get(run.id)?.outcome === "outdated";
}

const badge = (run) => h(`span.badge.${toneOf(run)}`, { title: run.bucket ? null : "not settled" }, run.bucket ?? "·");
const sizeOf = (size) => size && `${count(size.files, "file")} +${number(size.added)} −${number(size.removed)}`;

/** An item's title. A lifecycle of the first ledger format has no title, so it takes its first stage's. */
function titleOf(item) {
  if (item.type === "lifecycle") return item.title || items.get(item.stages[0]?.run_id)?.title || item.manifest.name;
  return [item.stage && h("span.quiet", item.stage, ": "), item.title];
}

/** Where a run stands, in a few words. */
function standingOf(run) {
  if (run.discarded) return "Discarded";
  if (run.bucket === "f" && run.delivery !== "unverified") return sentence(run.delivery);
  if (legs.has(run.id) && legs.get(run.id).clean) return legStanding(legs.get(run.id));
  const cause = causeTitle(run.cause ?? "running");
  if (run.superseded_by) return `${cause}; superseded`;
  return run.reviewed ? `${cause}; reviewed` : cause;
}

/** What a person decided about a run's proof. It goes wherever the run's title does. */
function caveats(run) {
  if (run.waived) return run.waived.map((code) => pill(`override: ${code} waived`, "n"));
  return run.terms_changed && pill("terms changed after launch", "n");
}

/** Who did the work, and how much there is of it. */
const workFacts = (item) => [
  item.agent,
  item.attempt > 1 && `attempt ${item.attempt}`,
  raceRank(item),
  sizeOf(item.size),
  item.cost_usd != null && money(item.cost_usd),
];

function raceRank({ id, race }) {
  const ranked = ledger.races[race] ?? [];
  return ranked.includes(id) && `${ranked.indexOf(id) + 1} of ${ranked.length} in a race`;
}
