// Records a whole run over HTTP, by the routes of the server's OpenAPI document. It needs Node 18 or later.
//
//   export LEDGER_API=http://127.0.0.1:8420 LEDGER_TOKEN=$(review-ledger token ci --role orchestrator)
//   node examples/worker.mjs

const { LEDGER_API, LEDGER_TOKEN } = process.env;

async function send(path, body) {
  const response = await fetch(LEDGER_API + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${LEDGER_TOKEN}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
  return response.json();
}

const { paths } = await send("/openapi.json");
const ledger = Object.fromEntries(
  Object.entries(paths).map(([path, { post }]) => [post.operationId, (body) => send(path, body)]),
);

const run_id = "node-1";
const panel = ["logic-bot", "security-bot"];
const review = (reviewer, draft) =>
  reviewer === "security-bot" && !draft.includes("?")
    ? { verdict: "fail", summary: "The id goes into the query as it is.", affected_tasks: ["api"] }
    : { verdict: "pass" };

let step = await ledger.open_run({ run_id, objective: "Look up a user", tasks: { api: "coder" } });
for (const [index, content] of ["query(`… WHERE id = ${id}`)", "query('… WHERE id = ?', id)"].entries()) {
  const round = index + 1;
  await ledger.open_round({ run_id, round, artifact: `v${round}`, panel, content });
  for (const reviewer_agent_id of panel) {
    step = await ledger.submit_review({ run_id, round, decision: { reviewer_agent_id, ...review(reviewer_agent_id, content) } });
  }
  console.log(`round ${round}: ${step.status}`);
}
if (step.status === "accepted") await ledger.record_release({ run_id, artifact: step.artifact });
