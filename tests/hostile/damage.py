"""Damages sound input in many ways, which reaches far deeper than random bytes do."""

import re

from hypothesis import strategies as st

RANDOMS = st.randoms(use_true_random=True)
LONGEST_ERROR = 600

NUMBERS = b"0 -1 1e308 -1.7e308 1e999 5e-324 1e-30 3e38 1e19 4294967295".split()
NUMBERS.append(b"9" * 400)
WORDS = [
    b'"%s"' % word
    for word in b"nan -inf 1e400 t0 rate unit time_unit end ns g values annotation \\ud800".split()
]
SHAPES = b'null true [] {} [[]] [1,2,3] [1,[2]] [{"x":1,"y":2,"z":3}] ""'.split()
DEEP_LISTS = [b"[" * depth + b"]" * depth for depth in (40, 900, 20_000)]
DEEP_OBJECTS = [b'{"a":[' * depth + b"1" + b"]}" * depth for depth in (400, 20_000)]
TEXT = [
    b"",
    b"NaN",
    b"inf",
    b'"',
    b"\n",
    b"\0",
    b"\xff",
    "²٣".encode(),
    b"99:99:99",
    b"a b 00 1:00:00",
    b"x" * 70_000,
]
AWKWARD = [NUMBERS, NUMBERS, WORDS, SHAPES, DEEP_LISTS + DEEP_OBJECTS, TEXT]
EXPONENTS = [b"e300", b"e-310", b"e37", b"e-9"]
# The largest int32, a float32's minus infinity, and the top of the largest float64.
BINARY_EXTREMES = [b"\xff\xff\xff\x7f", b"\0\0\x80\xff", b"\xff\xff\xef\x7f"]
TOKEN = re.compile(rb'"[^"]{0,30}"|-?[\d.]+(?:e-?\d+)?|\w+|\[[^][]*\]')
LONGEST_REPEATED = 30  # bytes; anything longer would swell the data


def damaged(data, random):
    """Swaps words, numbers and lists for awkward ones, or cuts, repeats or overwrites bytes."""
    shares = {
        _swap_one_token: 55,
        _swap_a_token_everywhere: 15,
        _cut_or_repeat: 8,
        _scale_numbers: 7,
        _overwrite: 15,
    }
    count = random.choice([1, 1, 2, 5])
    for damage in random.choices(list(shares), list(shares.values()), k=count):
        reach = random.choice([40, 300, len(data)])  # headers matter most
        at = random.randint(0, min(len(data), reach))
        data = damage(data, at, random)
    return data


def assert_one_line(error):
    assert "\n" not in str(error)
    assert len(str(error)) < LONGEST_ERROR


def _awkward(random):
    return random.choice(random.choice(AWKWARD))


def _swap_one_token(data, at, random):
    token = TOKEN.search(data, at)
    if not token:
        return data
    return data[: token.start()] + _awkward(random) + data[token.end() :]


def _swap_a_token_everywhere(data, at, random):
    token = TOKEN.search(data, at)
    new = _awkward(random)
    if not token or len(new) >= LONGEST_REPEATED:
        return _cut_or_repeat(data, at, random)
    return data.replace(token[0], new, 500)


def _cut_or_repeat(data, at, random):
    after_a_hole = data[at + random.randint(1, 50) :]
    partly_again = data[at // 2 :]
    return data[:at] + random.choice([b"", after_a_hole, partly_again])


def _scale_numbers(data, count, random):
    return re.sub(rb"\d+\.\d+", rb"\g<0>" + random.choice(EXPONENTS), data, count=count)


def _overwrite(data, at, random):
    new = random.choice([random.randbytes(1), *BINARY_EXTREMES])
    return data[:at] + new + data[at + len(new) :]
