"""Seed lists, config files and cookie files, as people really save them."""

import random

import pytest

from sitewalk import UsageError
from sitewalk.config.options import parse_options
from sitewalk.config.values import parse_duration, parse_size
from sitewalk.inputs.config_files import from_file
from sitewalk.inputs.cookie_files import read_cookie_file
from sitewalk.inputs.seed_lists import read_seed_list
from sitewalk.inputs.text import decode_text

SAVES = {
    "plain": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "big-endian utf-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "windows": lambda text: text.encode("cp1252"),
    "loose": lambda text: ("\n# mine\n\n" + text.replace("\n", "  \n\n ")).encode(),
}


@pytest.fixture(params=SAVES)
def save(request, tmp_path):
    def write(text):
        (tmp_path / "file").write_bytes(SAVES[request.param](text))
        return str(tmp_path / "file")

    return write


@pytest.mark.parametrize(
    "text",
    [
        "a.test/é\nhttps://b.test/?x=1,2;3  # the shop\n",
        'URL\n"a.test/é"\nhttps://b.test/?x=1,2;3\n',
        'My sites\nName,Address,Referrer\nA,a.test/é,http://c.test\n,,\nB,"https://b.test/?x=1,2;3",\n',
        'sep=;\nname;url\nA;a.test/é\nB;"https://b.test/?x=1,2;3"\n',
        'url,note\na.test/é,"two\nlines"\n"https://b.test/?x=1,2;3",\n',
        'url\tnote\na.test/é\t"5 inch\nhttps://b.test/?x=1,2;3\t"new" one\n',
        "a.test/é\t200\nhttps://b.test/?x=1,2;3\t404",
    ],
)
def test_a_seed_list(save, text):
    assert read_seed_list(save(text)) == ["http://a.test/%C3%A9", "https://b.test/?x=1,2;3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.test\nnot a url", "line 2: 'not a url' is not a URL"),
        ("ftp://a.test", "line 1: .* only http and https"),
        ("https//a.test\nb.test", "line 1: .* not a valid seed"),
        ("# nothing\n", "has no URLs"),
        ("PK\x03\x04\0\0", "not a text file"),
        ("a\0.\0t\0e\0s\0t\0", "save it as UTF-8"),  # UTF-16 with no BOM
    ],
)
def test_a_bad_seed_list_names_the_line(tmp_path, text, message):
    (tmp_path / "seeds").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_seed_list(str(tmp_path / "seeds"))


WESTERN = ["café", "São", "œuvre", "€5", "“q”", "é", "Å", "index", "a/b?x=1,2;3&y=%20"]
OTHERS = ["東京", "Москва", "Łódź", "😀", "العربية", "→"]
LINES = ["a.test/{}\n", 'exclude = "{}"\n', '{{"n":"{}"}}', "K={}\n", "/{},/new\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_text_reads_back_the_same_however_short_or_unlike_prose(encoding):
    chance = random.Random(1)
    words = WESTERN if encoding == "cp1252" else WESTERN + OTHERS
    for _ in range(150):
        line = chance.choice(LINES)
        text = "".join(map(line.format, chance.choices(words, k=chance.choice([1, 1, 2, 30]))))
        assert decode_text(text.encode(encoding)) == text


def test_a_config_file(save):
    values, urls = from_file(
        save('urls = "a.test"\nmax-depth = 2\ndelay = "1m30s"\nexclude = "é"\n')
    )
    assert (values, urls) == ({"max_depth": 2, "delay": 90, "exclude": ("é",)}, ["a.test"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_detph = 2", "unknown option 'max_detph'; did you mean max_depth"),
        ("max_depth = 'deep'", "max_depth takes a whole number"),
        ("scope = domain", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_config_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        from_file(str(tmp_path / "c.toml"))


def test_a_cookie_file(save):
    text = "#HttpOnly_.A.test\tTRUE\t/\tTRUE\t2000000000.5\tid\tx y\n"
    text += "b.test  false  /p  false  0  empty\n"
    assert read_cookie_file(save(text)) == [
        ("a.test", True, "/", True, 2000000000, "id", "x y", True),
        ("b.test", False, "/p", False, None, "empty", "", False),
    ]


def test_a_cookie_file_may_have_a_port_as_wget_writes_and_spaces_in_its_fields(save):
    (cookie,) = read_cookie_file(save("a.test:8000\tFALSE\t/my shop\tFALSE\t\tmy id\tx"))
    assert cookie == ("a.test", False, "/my shop", False, None, "my id", "x", False)


def test_a_cookie_file_with_no_cookies_is_refused(save):
    with pytest.raises(UsageError, match="has no cookies"):
        read_cookie_file(save("# Netscape HTTP Cookie File\n"))


def test_a_bad_cookie_file_names_the_line_and_shows_no_value(tmp_path):
    (tmp_path / "c.txt").write_text("# cookies\nsession=s3cret")
    with pytest.raises(UsageError, match="line 2: not a Netscape cookie") as caught:
        read_cookie_file(str(tmp_path / "c.txt"))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("2", 2), (".5", 0.5), ("500ms", 0.5), ("1m30s", 90), (" 1 H 1 min", 3660)],
)
def test_times(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-1", "1m30", "nan", "1e9", "1,5s", "5 fortnights", "999d"])
def test_text_that_is_no_time(text):
    with pytest.raises(ValueError, match="a time"):
        parse_duration(text)


def test_sizes():
    assert [*map(parse_size, ["9", "5MB", "1.5 kib", "2m"])] == [9, 5_000_000, 1536, 2_000_000]


async def never_awaited(argument):
    pass


@pytest.mark.parametrize(
    "given",
    [
        {"on_failed": never_awaited},
        {"extractors": [never_awaited]},
        {"extractors": {"a": never_awaited}},
    ],
)
def test_an_async_function_that_would_never_run_is_refused(given):
    with pytest.raises(UsageError, match="not an async one"):
        parse_options(given)
