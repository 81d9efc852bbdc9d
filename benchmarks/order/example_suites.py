"""Test lists for the examples that have none of their own. Each is grouped by topic, as people
write suites, which makes its own order a hard one to beat."""

import random
import shlex
from pathlib import Path

_JAVASCRIPT = [
    "({a} * {b} + {c}) % 7 - ({a} >> 1)",
    "Math.round(Math.pow({a}, 1.5) + Math.sqrt({b}) * Math.sin({c}))",
    "({a} / {b}).toFixed(3) + ({c}).toString(2)",
    "parseFloat('{a}.{b}') + parseInt('{c}', 16)",
    "'{w} {v}'.toUpperCase().split(' ').reverse().join('-')",
    "'{w}{v}'.substring(1, {d}).concat('{v}'.charAt(1)).indexOf('a')",
    "'{w} {a} {v}'.replace(/[aeiou]+|\\d/g, '<$&>')",
    "/^(\\w+)@(\\w+)$/.exec('{w}@{v}').slice(1)",
    "[{a}, {b}, {c}, {d}].sort(function (x, y) {{ return x - y; }})",
    "[{a}, {b}, {c}].map(function (x) {{ return x * {d}; }}).filter(isFinite)",
    "JSON.stringify({{{w}: [{a}, null, '{v}'], n: {{m: {b}}}}})",
    """JSON.parse('{{"{w}": [{a}, true, "{v}"]}}').{w}""",
    "new Date(Date.UTC(2000 + {d}, {d}, {a})).toISOString()",
    "encodeURIComponent('{w} & {v}') + decodeURI('%41{a}')",
    "try {{ null.{w}; }} catch (error) {{ error.name; }}",
    "Object.keys(Object.freeze({{{w}: {a}, _{v}: {b}}}))",
    "var s = 0; for (var i = 0; i < {d}; i++) s += i * {a}; s",
    "(function f(n) {{ return n < 2 ? n : f(n - 1) + f(n - 2); }})({d})",
    "var b = new Uint8Array({d}); b[0] = {a}; new DataView(b.buffer).getInt8(0)",
    "{w} {v} (",
]
_WORDS = ["alpha", "beta", "gamma", "delta", "kappa", "omega", "pi", "epsilon"]
_VM = [
    "print {a} * {b} + {c} % {d};",
    "print ({a} << {d} | {b}) ^ -{c} & !{d};",
    "if {a} < {b} {{ print {c}; }} else {{ print {a} >= {c}; }}",
    "while i < {d} {{ i = i + 1; s = s + i * {a}; }} print s;",
    "@{a} = {b}; @{c} = @{a} + 1; print @{c};",
    "fn {w}(a, b) {{ while b {{ t = b; b = a % b; a = t; }} return a; }} print {w}({a}, {b});",
    "fn {w}(n) {{ if n < 2 {{ return n; }} return {w}(n - 1) + {w}(n - 2); }} print {w}({d});",
    "print {a} / ({d} - {d});",
    "print {w}({a});",
    "{w} = {a} {v};",
]


def _programs(topics: list[str], count: int) -> list[str]:
    rng, programs = random.Random(1), []
    for index in range(count):
        numbers = {name: rng.randint(1, 999) for name in "abc"} | {"d": rng.randint(2, 9)}
        topic = topics[index * len(topics) // count]
        programs.append(topic.format(w=rng.choice(_WORDS), v=rng.choice(_WORDS), **numbers))
    return programs


def duktape(folder: Path) -> list[str]:
    return [shlex.join(["-e", program]) for program in _programs(_JAVASCRIPT, 400)]


def vm(folder: Path) -> list[str]:
    return list(map(shlex.quote, _programs(_VM, 2000)))


def lz(folder: Path) -> list[str]:
    rng, lines = random.Random(1), []
    for index in range(1000):
        size = rng.randint(0, 200)
        text = " ".join(rng.choices(_WORDS, k=size))[:size].encode()
        data = [text, b"-" * size, rng.randbytes(size)][index * 3 // 1000]
        (folder / f"{index}.in").write_bytes(data)
        lines.append(f"< {index}.in")
    return lines
