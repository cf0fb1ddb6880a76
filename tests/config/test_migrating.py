"""Other crawlers' settings: scrapfly-crawler's flags and variables, and crowlr's config.toml."""

from pathlib import Path

import pytest

from sitewalk import UsageError
from sitewalk.cli import crawl as command
from sitewalk.config.options import parse_options
from sitewalk.inputs.scrapfly import variables
from sitewalk.run.spec import make_spec
from sitewalk.standards.patterns import Patterns
from tests.support.commands import rows, run
from tests.support.sites import links

SEED = "http://127.0.0.1:9/"
"""Only ever parsed."""
SCRAPFLY = ("--transport", "scrapfly", "--scrapfly-url", SEED)
CROWLR = """dsn = "postgres://me:secret@localhost/crowlr?sslmode=disable"
[crawler]
user_agent = "crowlr/1.0"
seeds_file = "start.txt"
crawl_limit = 1000
workers = 8
[politeness]
delay = "1m30s"
robots_timeout = "10s"
[logging]
level = "warn"
format = "json"
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ordered(*argv):
    made = command.parser()
    args = made.parse(argv)
    given = made.given(args)
    command._apply_aliases(args, given)
    return make_spec(args.urls, given)


def test_scrapfly_crawlers_variables_count_with_that_transport_only(monkeypatch):
    Path(".env").write_text("CONCURRENT_REQUESTS=3\nMAX_RETRIES=9\nBASE_DELAY=10\nRENDER_JS=True")
    monkeypatch.setenv("MAX_RETRIES", "7")
    monkeypatch.setenv("MIN_CONCURRENCY", "2")
    options = ordered(SEED, *SCRAPFLY).options
    pace, retry = options.pace, options.retry
    assert (pace.concurrency, pace.per_host, pace.min_concurrency) == (3, 3, 2)
    assert (retry.max_retries, retry.base_delay, options.fetch.render_js) == (7, 10, True)
    plain = ordered(SEED)
    assert (plain.given, plain.defaults) == ({}, {})


def test_flags_beat_the_variables(monkeypatch):
    Path(".env").write_text("MAX_CONCURRENCY=9\nCONCURRENT_REQUESTS=3\nRENDER_JS=true")
    assert ordered(SEED, *SCRAPFLY).options.pace.concurrency == 9
    options = ordered(SEED, *SCRAPFLY, "--concurrent", "4", "--no-render-js").options
    assert (options.pace.concurrency, options.pace.per_host) == (4, 4)
    assert not options.fetch.render_js
    pace = ordered(SEED, "--concurrent", "4", "--per-host", "2").options.pace
    assert (pace.concurrency, pace.per_host) == (4, 2)


def test_the_api_is_given_time_to_answer():
    assert ordered(SEED, *SCRAPFLY).options.fetch.timeout >= 155
    assert ordered(SEED, *SCRAPFLY, "--timeout", "9").options.fetch.timeout == 9


def test_a_bad_value_is_blamed_on_the_name_that_was_typed(monkeypatch):
    with pytest.raises(UsageError, match="--concurrent takes a whole number"):
        ordered(SEED, "--concurrent", "0")
    monkeypatch.setenv("BASE_DELAY", "soon")
    with pytest.raises(UsageError, match="BASE_DELAY takes a time"):
        ordered(SEED, *SCRAPFLY)


def test_exclude_patterns_takes_several_and_looks_at_the_path_alone():
    order = ordered("-e", "?print", "--exclude-patterns", "blog", "/a.b", SEED)
    assert [seed.url for seed in order.seeds] == [SEED]
    patterns = Patterns(order.options.scope.exclude)
    excluded = ["/blog", "/my-blog/1", "/a.b", "/x/a.b/y", "/x?print"]
    paths = [*excluded, "/", "/axb", "/x?from=blog"]
    assert [path for path in paths if patterns.match("https://blog.test" + path)] == excluded


def test_a_url_to_exclude_does_not_become_a_seed():
    order = ordered(SEED, "--exclude-patterns", "/a", SEED + "private")
    assert [seed.url for seed in order.seeds] == [SEED]
    assert Patterns(order.options.scope.exclude).match(SEED + "private/1")


@pytest.mark.parametrize(
    "saved",
    [
        b"A_KEY=a#1",
        b"A_KEY=old\n# A_KEY=no\n export A_KEY = a#1  # mine\n",
        b'\xef\xbb\xbfA_KEY="a#1" # mine\r\nB=\r\n',
        b"A_KEY='a#1'\nNOTE=\"two\nA_KEY=lines\"\nnot an assignment",
        "A_KEY=a#1\r\n".encode("utf-16"),
    ],
)
def test_dotenv_is_read_as_people_write_it(saved):
    Path(".env").write_bytes(saved)
    assert variables(["A_KEY", "B"]) == {"A_KEY": "a#1"}


def test_a_virtual_environment_called_dotenv_is_passed_over():
    Path(".env").mkdir()
    assert variables(["A_KEY"]) == {}


def test_crowlrs_config_sets_our_options():
    Path("conf").mkdir()
    Path("conf/config.toml").write_text(CROWLR)
    Path("conf/start.txt").write_text(SEED)
    order = ordered("--config", "conf/config.toml", "--max-pages", "5")
    assert [seed.url for seed in order.seeds] == [SEED]
    assert order.given == parse_options(
        {
            "config": "conf/config.toml",
            "store": "postgres://me:secret@localhost/crowlr?sslmode=disable",
            "seeds": Path("conf/start.txt"),
            "user_agent": "crowlr/1.0",
            "max_pages": 5,
            "concurrency": 8,
            "delay": 90,
            "log_level": "warning",
            "log_format": "json",
        }
    )


def test_crowlrs_defaults_hold():
    Path("config.toml").write_text('dsn = ""\nmax-depth = 2\n[crawler]\ncrawl_limit = 0')
    Path("seeds.txt").write_text(SEED)
    options = ordered("--config", "config.toml").options
    assert (options.pace.max_pages, options.pace.delay, options.store.store) == (None, 1, None)
    assert options.scope.max_depth == 2


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("[crawler]\nworker = 2", "did you mean crawler.workers"),
        ('[politeness]\ndelay = "slow"', "politeness.delay takes a time"),
        ('dsn = "host=localhost password=secret"', "dsn must be a URL"),
    ],
)
def test_a_mistake_in_crowlrs_config_is_named(config, complaint):
    Path("config.toml").write_text(config)
    with pytest.raises(UsageError, match=complaint) as raised:
        ordered(SEED, "--config", "config.toml")
    assert "secret" not in str(raised.value)


@pytest.mark.slow
def test_a_crawl_runs_from_crowlrs_config(serve):
    site = serve({"/": links("/a", "/b"), "*": "leaf"})
    config = CROWLR.replace("1000", "2").replace("1m30s", "10ms").replace("warn", "info")
    Path("config.toml").write_text(config)
    Path("start.txt").write_text(site.url)
    done = run("--config", "config.toml", "--store", "s.db")
    assert done.stdout.split() == [site.url, site("/a")]
    assert {seen.headers["User-Agent"] for seen in site.requests} == {"crowlr/1.0"}
    assert rows(done.stderr)[-1]["level"] == 30
