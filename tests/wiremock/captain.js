// Uses every call of the client wiremock-captain: node captain.js ADMIN_URL STUBS_URL
const assert = require("node:assert/strict");
const { WireMock, MatchingAttributes, EndpointFeature, DelayType } = require("wiremock-captain");

const [admin, stubs] = process.argv.slice(2);
const mock = new WireMock(admin);

async function call(path, body, headers) {
  const method = body ? "POST" : "GET";
  const reply = await fetch(stubs + path, { method, headers, body: body && JSON.stringify(body) });
  return [reply.status, reply.status === 404 ? await reply.text().then(() => "") : await reply.text()];
}

async function mappings() {
  const { id } = await mock.register(
    { method: "POST", endpoint: "/orders", body: { item: "tea" }, headers: { "X-Key": "k1" } },
    { status: 201, body: { id: 7 } },
    { requestHeaderFeatures: { "X-Key": MatchingAttributes.EqualTo }, stubPriority: 2 },
  );
  assert.deepEqual(await call("/orders", { item: "tea" }, { "X-Key": "k1" }), [201, '{"id":7}']);
  assert.deepEqual(await call("/orders", { item: "jam" }, { "X-Key": "k1" }), [404, ""]);
  assert.equal((await mock.getMapping(id)).request.url, "/orders");
  assert.deepEqual((await mock.getAllMappings()).map((each) => each.id), [id]);
  await mock.deleteMapping(id);
  assert.deepEqual(await mock.getAllMappings(), []);
}

async function journal() {
  const seen = await mock.getRequestsForAPI("POST", "/orders");
  assert.deepEqual(seen.map((each) => JSON.parse(each.request.body).item), ["jam", "tea"]);
  assert.deepEqual((await mock.getUnmatchedRequests()).map((each) => each.body), ['{"item":"jam"}']);
  await mock.clearAllRequests();
  assert.deepEqual(await mock.getAllRequests(), []);
}

async function scenarios() {
  const request = { method: "GET", endpoint: "/door/[0-9]+" };
  for (const [from, to] of [["Started", "open"], ["open", "shut"]]) {
    await mock.register(request, { status: 200, body: { to } }, {
      requestEndpointFeature: EndpointFeature.UrlPathPattern,
      responseDelay: { type: DelayType.FIXED, constantDelay: 1 },
      scenario: { scenarioName: "door", requiredScenarioState: from, newScenarioState: to },
    });
  }
  assert.deepEqual(await call("/door/1"), [200, '{"to":"open"}']);
  assert.deepEqual(await call("/door/2"), [200, '{"to":"shut"}']);
  assert.deepEqual((await mock.getAllScenarios()).map((each) => each.state), ["shut"]);
  await mock.resetAllScenarios();
  assert.deepEqual(await call("/door/1"), [200, '{"to":"open"}']);
  await mock.clearAllExceptDefault();
  assert.deepEqual(await call("/door/1"), [404, ""]);
}

mock.clearAll().then(mappings).then(journal).then(scenarios).catch((error) => {
  console.error(error.stack, error.config?.url ?? "", error.response?.data ?? "");
  process.exit(1);
});
