"""Random cases. Their words are few, so that requests often match.

They have no null, as WireMock fails when a path finds one in a list. The written cases have some.
"""

import json
from random import Random

from wiremock.case import Case, Request

WORDS = "a", "b", "ab", "A", "1", "12"
NAMES = "x", "y", "z"
REGEXES = "a.*", "[ab]+", r"\d+", "a|b", ".?", "(?i)a", "ab?", "^a$", r"[\w-]{2}"
STEPS = ".x", ".y", "['z']", "[0]", "[-1]", "[*]", ".*"
PLACEHOLDERS = "ignore}", "any-string}", "any-number}", "any-boolean}", "regex}a.*"


def document(chance: Random, depth: int = 2) -> object:
    kind = chance.randrange(5) if depth else 4
    if kind < 2:
        names = chance.sample(NAMES, chance.randint(0, 3))
        return {name: document(chance, depth - 1) for name in names}
    if kind == 2:
        return [document(chance, depth - 1) for _ in range(chance.randint(0, 3))]
    return chance.choice([*WORDS, 1, 2, 12, 2.5, True, False])


def near(chance: Random, value: object, wild: bool = False) -> object:
    """A little changed; if `wild`, with placeholders."""
    if chance.random() < 0.1:
        return "${json-unit." + chance.choice(PLACEHOLDERS) if wild else document(chance, 1)
    if isinstance(value, dict):
        return {name: near(chance, each, wild) for name, each in value.items() if chance.random() < 0.9}
    if isinstance(value, list):
        items = [near(chance, each, wild) for each in value if chance.random() < 0.9]
        return chance.sample(items, len(items)) if chance.random() < 0.3 else items
    return value


def text_matcher(chance: Random, depth: int = 1) -> dict[str, object]:
    kind = chance.randrange(8 if depth else 5)
    if kind < 3:
        return {("equalTo", "contains", "doesNotContain")[kind]: chance.choice(WORDS)}
    if kind < 5:
        return {("matches", "doesNotMatch")[kind - 3]: chance.choice(REGEXES)}
    if kind == 5:
        return {"not": text_matcher(chance, 0)}
    return {("and", "or")[kind - 6]: [text_matcher(chance, 0) for _ in range(2)]}


def field_matcher(chance: Random) -> dict[str, object]:
    kind = chance.randrange(8)
    if kind < 2:
        parts = [text_matcher(chance, 0) for _ in range(chance.randint(1, 2))]
        return {("hasExactly", "includes")[kind]: parts}
    return {"absent": True} if kind == 2 else text_matcher(chance)


def json_filter(chance: Random) -> str:
    operator = chance.choice(["==", "!=", "<", ">=", "=~", "in", "size", ""])
    rights = {"=~": ["/a.*/", "/A/i", r"/\d+/"], "in": ["['a', 1]"], "size": ["1", "2"]}
    right = chance.choice(rights.get(operator, ["'a'", "1", "2.5", "'12'"])) if operator else ""
    return f"@.{chance.choice(NAMES)} {operator} {right}".strip()


def json_path(chance: Random) -> str:
    path = "$" + "".join(chance.choices(STEPS, k=chance.randint(0, 2)))
    if chance.random() < 0.5:
        tests = [json_filter(chance) for _ in range(chance.randint(1, 2))]
        return f"{path}[?({chance.choice([' && ', ' || ']).join(tests)})]"
    return path + chance.choice([".x", ".y", "..z"])


def body_matcher(chance: Random, sample: object) -> dict[str, object]:
    kind = chance.randrange(3)
    if kind == 0:
        options = {name: chance.random() < 0.5 for name in ("ignoreArrayOrder", "ignoreExtraElements")}
        return {"equalToJson": json.dumps(near(chance, sample, wild=True)), **options}
    if kind == 1:
        return {"matchesJsonPath": json_path(chance)}
    return {"matchesJsonPath": text_matcher(chance, 0) | {"expression": json_path(chance)}}


def mapping(chance: Random, sample: object, number: int) -> dict[str, object]:
    urls = ("urlPath", "@@/a"), ("urlPathPattern", "@@/[ab]+"), ("urlPattern", "@@/a.*"), ("url", "@@/a")
    kind, url = chance.choice([*urls, *2 * [("urlPathTemplate", "@@/{id}")]])
    request: dict[str, object] = {"method": chance.choice(["POST", "POST", "ANY", "PUT"]), kind: url}
    for part in "queryParameters", "headers":
        if chance.random() < 0.25:
            request[part] = {"x": field_matcher(chance)}
    if chance.random() < 0.7:
        request["bodyPatterns"] = [body_matcher(chance, sample)]
    echo = str(number) + " {{request.query.x}} {{request.headers.X.[1]}} {{request.path.1}}"
    return {
        "priority": chance.randint(1, 3) * 10 + number,
        "request": request,
        "response": {"body": echo, "transformers": ["response-template"]},
    }


def request(chance: Random, sample: object) -> Request:
    query, headers = (chance.choices(WORDS, k=chance.choice([0, 1, 1, 2])) for _ in range(2))
    url = chance.choice(["/a", "/a", "/ab"]) + "?" * bool(query) + "&".join(f"x={each}" for each in query)
    return Request(url, "POST", tuple(("X", each) for each in headers), json.dumps(near(chance, sample)))


def case(chance: Random) -> Case:
    sample = {name: document(chance) for name in NAMES}
    mappings = [mapping(chance, sample, number) for number in range(3)]
    return Case("drawn", mappings, [request(chance, sample) for _ in range(8)])
