"""/__admin: changing the stubs while they are served, and asking what came."""

import gzip
import time

from control import reload_fully, with_and_without_master, worker_of
from harness import wait_until
from mappings import admin, stub, write_folder

ID = "00000000-0000-4000-8000-00000000000a"


def bodies(server):
    return [each["response"]["body"] for each in admin(server, "GET", "mappings").json()["mappings"]]


@with_and_without_master
def test_stubs_are_added_replaced_removed_and_reset(start, tmp_path, mode):
    folder = tmp_path / "s"
    server = start("--control", *write_folder(folder, stub("/a", "disk", id=ID)), *mode)
    client = server.connect()
    before = (folder / "mappings/all.json").read_text()

    added = admin(server, "POST", "mappings", stub("/a", "added"))
    path = "mappings/" + added.json()["id"]
    assert (added.status, client.get("/a").text) == (201, "added")
    assert admin(server, "GET", path).json() == added.json()
    server.wait_log("stubs: 2 in force after POST /__admin/mappings")
    assert admin(server, "PUT", f"mappings/{ID}", stub("/a", "edited")).json()["id"] == ID
    assert bodies(server) == ["added", "edited"]
    page = admin(server, "GET", "mappings?offset=1&limit=5").json()
    assert ([each["id"] for each in page["mappings"]], page["meta"]) == ([ID], {"total": 2})

    assert (admin(server, "DELETE", path).status, client.get("/a").text) == (200, "edited")
    assert [admin(server, method, path, {}).status for method in ("GET", "PUT", "DELETE")] == [404] * 3
    assert (admin(server, "DELETE", f"mappings/{ID}").status, client.get("/a").status) == (200, 404)
    assert (admin(server, "POST", "mappings/reset").status, bodies(server)) == (200, ["disk"])
    assert admin(server, "DELETE", "mappings").status == 200
    assert client.get("/a").text.endswith("there are no stubs\n")
    assert (folder / "mappings/all.json").read_text() == before

    write_folder(folder, {"oops": 1})
    assert admin(server, "POST", "reset").status == 422
    write_folder(folder, stub("/a", "rewritten"))
    assert (admin(server, "POST", "reset").status, client.get("/a").text) == (200, "rewritten")
    admin(server, "POST", "mappings", stub("/b", "beside"))
    server.change(threads=3)
    assert bodies(server) == ["beside", "rewritten"]


def test_a_change_is_in_every_worker_until_a_reload(start):
    server = start("--control", "-w", 3)
    clients = {}
    wait_until(lambda: clients.setdefault(worker_of(new := server.connect()), new) and len(clients) == 3)
    for n in range(10):
        assert admin(server, "POST", "mappings", stub("/get", str(n))).status == 201
        assert [client.get("/get").text for client in clients.values()] == [str(n)] * 3

    server.kill(*server.workers())
    wait_until(lambda: len(server.workers()) == 3)
    assert server.get("/get").text == "9"
    reload_fully(server)
    assert "url" in server.get("/get").json()


def test_a_request_keeps_the_stub_that_is_removed_under_it(start):
    server = start("--control")
    content = "x" * 3000
    admin(server, "POST", "mappings", stub("/slow", {
        "body": content, "chunkedDribbleDelay": {"numberOfChunks": 3, "totalDuration": 100}}))
    client = server.connect()
    client.send(b"GET /slow HTTP/1.1\r\nHost: a\r\n\r\n")
    client.sock.recv(1, 2)  # MSG_PEEK
    admin(server, "DELETE", "mappings")
    assert client.reply().text == content


def test_a_bad_mapping_changes_nothing(start):
    server = start("--control")
    admin(server, "POST", "mappings", stub("/a", "kept", id=ID))
    for path, sent, cause in [
            ("mappings", '{"request":\n{"ulr": 1}}', 'line 2, column 2: unknown key "ulr"'),
            ("mappings", "", "line 1, column 1: "), ("mappings", stub("/b", id=ID), "has this id"),
            ("mappings/import", {"mappings": [stub("/b"), {"oops": 1}]}, "oops"),
            ("mappings/import", {}, "expected"), ("mappings/remove-by-metadata", {}, "a matcher")]:
        reply = admin(server, "POST", path, sent)
        assert (reply.status, cause in reply.json()["errors"][0]["detail"]) == (422, True), reply.text
    assert bodies(server) == ["kept"]


def test_imports_and_metadata(start):
    server = start("--control")

    def load(*stubs, **options):
        admin(server, "POST", "mappings/import", {"mappings": stubs, "importOptions": options})
        return bodies(server)

    assert load(stub("/", "a", id=ID), stub("/", "b")) == ["a", "b"]
    assert load(stub("/", "c", id=ID), stub("/", "d")) == ["d", "c", "b"]
    assert load(stub("/", "e", id=ID), stub("/", "f", metadata={"tag": "x"}),
                duplicatePolicy="IGNORE", deleteAllNotInImport=True) == ["f", "c"]
    tagged = {"matchesJsonPath": {"expression": "$.tag", "equalTo": "x"}}
    assert admin(server, "POST", "mappings/find-by-metadata", tagged).json()["meta"]["total"] == 1
    admin(server, "POST", "mappings/remove-by-metadata", tagged)
    assert bodies(server) == ["c"]


def test_scenarios_are_listed_set_and_started_again(start):
    server = start("--control")
    first = stub("/a", scenarioName="a b", requiredScenarioState="Started", newScenarioState="done")

    def state():
        [scenario] = admin(server, "GET", "scenarios").json()["scenarios"]
        assert (scenario["name"], scenario["possibleStates"]) == ("a b", ["Started", "done"])
        return scenario["state"]

    admin(server, "POST", "mappings", first)
    assert [server.get("/a").status, server.get("/a").status, state()] == [200, 404, "done"]
    admin(server, "POST", "scenarios/reset")
    assert state() == "Started"
    assert [admin(server, "PUT", f"scenarios/{name}/state", {"state": wanted}).status
            for name, wanted in [("other", "done"), ("a%20b", "other"), ("a%20b", "done")]] == [
                404, 422, 200]
    admin(server, "POST", "mappings", first)
    assert state() == "done"
    admin(server, "DELETE", "mappings")
    admin(server, "POST", "mappings", first)
    assert state() == "Started"


def test_the_journal_is_the_record(start, tmp_path):
    server = start("--control", "--record", 10, "--record-body", 16,
                   *write_folder(tmp_path / "s", stub({"urlPath": "/pay"})))
    server.get("/pay?a=1&a=%32", "POST", [("X-A", "1"), ("x-a", "2"), ("Cookie", "c=d")], '{"sum": 5}')
    server.get("/pay", "POST", body='{"sum": 6}')
    server.get("/other", "PUT", body="x" * 17)

    def count(criteria):
        return admin(server, "POST", "requests/count", criteria)

    assert count({}).json()["count"] == 3
    assert count({"method": "POST", "bodyPatterns": [{"equalToJson": {"sum": 6}}]}).json()["count"] == 1
    assert "--record-body" in count({"bodyPatterns": [{"contains": "y"}]}).json()["errors"][0]["title"]
    first, _ = admin(server, "POST", "requests/find", {"urlPath": "/pay"}).json()["requests"]
    assert (first["url"], first["body"], first["headers"]["X-A"], first["cookies"]) == (
        "/pay?a=1&a=%32", '{"sum": 5}', ["1", "2"], {"c": "d"})
    assert first["queryParams"] == {"a": {"key": "a", "values": ["1", "2"]}}
    assert abs(first["loggedDate"] / 1000 - time.time()) < 600

    listed = admin(server, "GET", "requests?limit=2").json()
    assert [(each["request"]["url"], each["wasMatched"]) for each in listed["requests"]] == [
        ("/other", False), ("/pay", True)]
    newest = listed["requests"][0]
    assert admin(server, "GET", "requests/" + newest["id"]).json() == newest
    assert admin(server, "GET", "requests/unmatched").json()["requests"] == [newest["request"]]
    for since, total in (newest["request"]["loggedDateString"], 0), ("2001-01-01T00:00:00%2B01:00", 3):
        assert admin(server, "GET", f"requests?since={since}").json()["meta"]["total"] == total

    for method, path in ("DELETE", "requests"), ("POST", "reset"):
        server.get("/pay")
        admin(server, method, path)
        assert count({}).json()["count"] == 0
    for _ in range(12):
        server.get("/pay")
    assert (count({}).json()["count"], count({}).headers["record-dropped"]) == (10, "2")


def test_the_journal_judges_a_request_as_a_stub_would_or_not_at_all(start, tmp_path):
    server = start("--record", 10, *write_folder(tmp_path / "s", stub({"urlPattern": ".*"})),
                   listen=("http", "https", "admin"))
    server.get("/tls", kind="https")
    server.get("/packed", "POST", [("Content-Encoding", "gzip")], gzip.compress(b"a" * 100))
    server.get("/long", headers=[("A", "1"), ("B", "x" * 8000), ("C", "1")])

    def count(**criteria):
        return admin(server, "POST", "requests/count", criteria).json()

    assert count(scheme="https")["count"] == 1
    assert count(bodyPatterns=[{"equalTo": "a" * 100}])["count"] == 1
    assert count(headers={"A": {"equalTo": "1"}})["count"] == 1
    assert "start of its headers" in count(headers={"C": {"equalTo": "1"}})["errors"][0]["title"]


def test_the_journal_unpacks_no_more_than_it_would_keep(start, tmp_path):
    server = start("--record", 10, "--record-body", 100,
                   *write_folder(tmp_path / "s", stub({"urlPattern": ".*"})))
    for size in 100, 101:
        server.get(f"/{size}", "POST", [("Content-Encoding", "gzip")], gzip.compress(b"a" * size))
    fits, large = (admin(server, "POST", "requests/count",
                         {"url": url, "bodyPatterns": [{"contains": "aaa"}]})
                   for url in ("/100", "/101"))
    assert (fits.json()["count"], large.status) == (1, 422)
    assert "unpacks to more than --record-body" in large.text


def test_it_has_the_guard_of_control(start, tmp_path):
    changes = [("POST", "mappings"), ("DELETE", "mappings"), ("PUT", f"mappings/{ID}"),
               ("DELETE", f"mappings/{ID}"), ("POST", "mappings/import"), ("POST", "reset"),
               ("POST", "mappings/remove-by-metadata"), ("POST", "scenarios/reset"),
               ("PUT", "scenarios/a/state"), ("DELETE", "requests")]
    readings = [("GET", "mappings"), ("GET", "scenarios"), ("GET", "requests"),
                ("POST", "requests/count"), ("POST", "mappings/find-by-metadata")]
    flags = write_folder(tmp_path / "s", stub("/a", id=ID))

    def statuses(server, calls, headers=()):
        return {admin(server, method, path, {}, headers).status for method, path in calls}

    fixed = start(*flags)
    assert (statuses(fixed, changes), bodies(fixed)) == ({404}, ["ok"])
    assert fixed.get("/__admin/mappings").status == 404
    local = start(*flags, "--control", "--record", 1)
    assert statuses(local, changes + readings, {"Origin": "http://other.test"}) == {403}
    guarded = start(*flags, "--control", "--record", 1, "--admin-token", "secret")
    assert statuses(guarded, changes + readings) == {401}
    assert admin(guarded, "GET", "health").status == 200
    assert admin(guarded, "POST", "mappings", {}, {"Authorization": "Bearer secret"}).status == 201
