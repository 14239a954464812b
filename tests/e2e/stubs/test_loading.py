"""Reading the folder of --stubs: at the start, for --check and at a reload."""

import json

import pytest
from control import failure_of, reload, reload_fully
from harness import run_tpoold, wait_until
from mappings import stub, write_folder

MISTAKES = [
    ('{"request": {\n  "ulr": "/"}}', '2:3: unknown key "ulr"; the keys here are: method url'),
    ('{"request": }', "1:13: "),
    ("", "1:1: "),
    ("{}".encode("utf-16"), "this is UTF-16"),
    ("[{}]", 'must stand in {"mappings": [...]}'),
    ({"mappings": [1]}, "expected an object"),
    ({"mappings": [{"id": "a"}, {"uuid": "a"}]}, "the id a is also that of "),
    (stub({"bodyPatterns": [{"equalToXml": "<a/>"}]}), '"equalToXml" needs XML matchers'),
    (stub({"bodyPatterns": {}}), '"bodyPatterns" must be an array'),
    (stub({"bodyPatterns": [{"equalToJson": "{"}]}), "equalToJson: line 1, column 2 of its text"),
    (stub({"bodyPatterns": [{"matchesJsonPath": "$.a["}]}), "matchesJsonPath: "),
    (stub({"headers": {"A": "b"}}), '"A" must be an object'),
    (stub({"headers": {"A": {}}}), "expected a matcher"),
    (stub({"urlPattern": "/("}), "urlPattern: "),
    (stub({"url": "/", "pathParameters": {"a": {"equalTo": "b"}}}), "no urlPathTemplate with {a}"),
    (stub("/", {"proxyBaseUrl": "http://a"}), "needs proxying"),
    (stub("/", {"transformers": ["mine"]}), 'the transformer "mine" is an extension'),
    (stub("/", {"body": "{{xPath a b}}", "transformers": ["response-template"]}), "xPath"),
    (stub("/", {"bodyFileName": "a", "transformers": ["response-template"]}), "a: line 1, column"),
    (stub("/", {"status": 99}), '"status" must be a number from 200 to 599'),
    (stub("/", {"headers": {"A": "b\nc"}}), "the header A holds a control character"),
    (stub("/", {"base64Body": "!"}), "must be in base64"),
    (stub("/", {"fault": "OOPS"}), '"fault" must be CONNECTION_RESET_BY_PEER'),
    (stub("/", {"bodyFileName": "../a"}), "leads out of __files"),
    (stub("/", {"delayDistribution": {"type": "uniform", "lower": 2, "upper": 1}}), "more than"),
    (stub("/", postServeActions=[{"name": "webhook"}]), "needs webhooks"),
]


def test_a_mistake_is_named_with_its_file_and_place(tmp_path):
    for mapping, cause in MISTAKES:
        text = json.dumps(mapping) if isinstance(mapping, dict) else mapping
        flags = write_folder(tmp_path, files={"mappings/sub/bad.json": text, "__files/a": "{{"})
        line = failure_of(run_tpoold("--check", *flags), 1)
        assert line.startswith(f"tpoold: {tmp_path}/mappings/sub/bad.json:") and cause in line, line


@pytest.mark.parametrize("mode", [["--check"], [], ["--no-master"]], ids=["check", "master", "solo"])
def test_a_bad_folder_stops_the_start(tmp_path, mode):
    def failure(folder):
        return failure_of(run_tpoold("--http", "127.0.0.1:0", "--stubs", folder, *mode), 1)

    write_folder(tmp_path, {"oops": 1})
    assert 'all.json:1:16: unknown key "oops"' in failure(tmp_path)
    assert 'has no folder "mappings"' in failure(tmp_path / "mappings")
    assert "No such file or directory" in failure(tmp_path / "nowhere")
    (tmp_path / "mappings/loop").symlink_to(".")
    assert "folders nest more than 16 deep" in failure(tmp_path)


def test_files_load_as_people_save_them(start, tmp_path):
    saved = ('\ufeff// mine\r\n{"request": {"url": "/a", /* any */ "headers": null},\r\n'
             '"response": {"status": "201"}, "postServeActions": [], "metadata": {"a": 1}}\r\n')
    server = start(*write_folder(tmp_path / "s", files={
        "mappings/a b/A.JSON": saved, "mappings/._A.json": b"\0\5", "mappings/README.md": "# Hi"}))
    assert server.get("/a").status == 201
    assert "WARN" not in server.log


def test_a_missing_body_is_one_warning_and_then_a_500(start, tmp_path):
    flags = write_folder(tmp_path / "s", stub("/a", {"bodyFileName": "a"}), files={"__files/b": ""})
    check = run_tpoold("--check", *flags)
    assert (check.returncode, "cannot read __files/a" in check.stderr) == (0, True)

    server = start(*flags, "-w", 2)
    server.wait_log(r"all.json:1:\d+: cannot read __files/a")
    assert server.log.count("will answer 500") == 1
    assert server.get("/a").status == 500
    (tmp_path / "s/__files/a").write_text("here")
    assert server.get("/a").text == "here"


def test_only_a_good_reload_reads_the_folder_again(start, tmp_path):
    server = start(*write_folder(tmp_path / "s", stub("/a", "one"), stub("/t", {"bodyFileName": "t"}),
                                 files={"__files/t": "{{now}}"}), "--stub-templates")
    write_folder(tmp_path / "s", {"oops": 1}, files={"__files/t": "{{#if}}"})
    reload(server, 'unknown key "oops"')
    assert server.get("/a").text == "one"

    server.kill(*server.workers())
    wait_until(server.workers)
    assert (server.get("/a").text, server.get("/t").status) == ("one", 500)

    write_folder(tmp_path / "s", stub("/a", "two"))
    reload_fully(server)
    assert server.get("/a").text == "two"


def test_each_of_many_stubs_is_found(start, tmp_path):
    kinds = ["url", "urlPath", "urlPattern", "urlPathPattern", "urlPathTemplate"]
    paths = [f"/{'long' * (n % 80)}/{n}" for n in range(1000)]
    server = start(*write_folder(tmp_path / "s", *(
        stub({kinds[n % 5]: path}, path) for n, path in enumerate(paths))))
    client = server.connect()
    assert [client.get(path).text for path in paths[::3]] == paths[::3]
