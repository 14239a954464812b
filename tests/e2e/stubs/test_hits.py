"""/stubs, and what the record keeps of a request that no stub took."""

from mappings import admin, stub, write_folder


def listed(server, name, query=""):
    return [row.get(name) for row in server.get(f"/stubs?{query}", kind="admin").json()["stubs"]]


def test_each_stub_has_its_own_hits_summed_over_the_workers_until_a_reset(start, tmp_path):
    steps = [stub("/cart", scenarioName="cart", requiredScenarioState=state,
                  newScenarioState="full")
             for state in ("Started", "full")]
    server = start("-w2", "--control", *write_folder(tmp_path / "stubs", *steps))
    assert (listed(server, "state"), server.stats()["stubs"]) == (["Started"] * 2, 2)
    added = admin(server, "POST", "mappings", stub("/added")).json()
    for worker in server.workers():
        with server.frozen(worker):
            assert [server.get(path).status for path in ("/cart", "/cart", "/added")] == [200] * 3
    assert listed(server, "route") == ["ANY /added", "ANY /cart", "ANY /cart"]
    assert listed(server, "hits") == [2, 3, 1]
    assert listed(server, "state") == [None, "full", "full"]

    admin(server, "DELETE", f"mappings/{added['id']}")
    admin(server, "POST", "mappings", added)
    assert listed(server, "hits") == [0, 3, 1]
    admin(server, "POST", "reset")
    assert listed(server, "hits") == [0, 0]


def test_the_list_is_searched_and_paged_under_the_guard(start, tmp_path):
    server = start(*write_folder(tmp_path / "stubs", *(stub(f"/item/{n}") for n in range(120))))
    assert len(listed(server, "url")) == 100
    assert listed(server, "url", "text=ITEM/11&offset=9&limit=5") == ["/item/110", "/item/11"]
    assert server.get("/stubs?text=item/11&limit=0", kind="admin").json() == {
        "stubs": [], "total": 11}
    assert server.get("/stubs", headers={"Origin": "http://other.test"}, kind="admin").status == 403


def test_the_record_keeps_the_nearest_stub_of_that_moment(start):
    server = start("--control", "--record=5")
    admin(server, "POST", "mappings", stub({"method": "POST", "url": "/pay"}))
    said = server.get("/pay").text.partition("\n")[2]
    server.get("/pay", "POST")
    admin(server, "DELETE", "mappings")
    missed, taken = server.get("/requests", kind="admin").json()["requests"]
    assert missed["nearest"] == said and 'method: expected "POST", got "GET"' in said
    assert "nearest" not in taken
