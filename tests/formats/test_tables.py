"""A handler's items and a scrape's rows, written with their types and read back by real readers."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from sitewalk import StoreError, UsageError, crawl, export
from sitewalk.formats.table import Table
from sitewalk.formats.table_files import table_format, write_table
from tests.support.sites import links

NOON = datetime(2024, 3, 1, 12, 30, tzinfo=UTC)
ITEM = {
    "sku": "007",
    "price": Decimal("-12.50"),
    "seen": NOON,
    "day": date(2024, 3, 1),
    "version": "1.10",
    "note": "=1+1",
    "tags": ["a"],
}


@pytest.fixture
def pushed(serve, tmp_path):
    """Crawl with a handler that pushes ITEM, and return the output's path."""
    site = serve({"/": links()})

    def push(name, **options):
        path = tmp_path / name
        crawl(site.url, handler=lambda ctx: ctx.push_data(ITEM), output=path, **options).run()
        return path

    return push


def write(output, *rows, **table):
    return write_table(Table(lambda: rows, **table), table_format(str(output)), str(output))


def test_csv_has_the_items_and_a_negative_number_is_no_formula(pushed):
    assert pushed("items.csv").read_text("utf-8-sig").splitlines() == [
        "sku,price,seen,day,version,note,tags",
        '007,-12.50,2024-03-01T12:30:00+00:00,2024-03-01,1.10,\'=1+1,"[""a""]"',
    ]
    assert "url,status" in pushed("pages.csv", format="csv", in_process=True).read_text("utf-8")


def test_only_a_plain_negative_number_goes_unescaped(tmp_path):
    write(tmp_path / "t.csv", *({"a": text} for text in ("-3.5", "-3+A1", "-", "-1\n=2")))
    assert (tmp_path / "t.csv").read_text("utf-8-sig") == "a\n-3.5\n'-3+A1\n'-\n\"'-1\n=2\"\n"


def test_json_has_a_decimal_as_a_number_and_text_as_text(pushed, tmp_path):
    path = pushed("items.json", store=tmp_path / "s.db", in_process=True)
    (item,) = json.loads(path.read_text(), parse_float=Decimal)
    assert item == ITEM | {"seen": "2024-03-01T12:30:00Z", "day": "2024-03-01"}
    export(tmp_path / "s.db", tmp_path / "items.jsonl", items=True)
    assert json.loads((tmp_path / "items.jsonl").read_text(), parse_float=Decimal) == item


def test_parquet_has_real_types(pushed):
    parquet = pytest.importorskip("pyarrow.parquet")
    assert parquet.read_table(pushed("items.parquet", in_process=True)).to_pylist() == [ITEM]


def test_a_workbook_has_real_types(pushed):
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("xlsxwriter")
    _, row = openpyxl.load_workbook(pushed("items.xlsx", in_process=True)).active.rows
    times = [NOON.replace(tzinfo=None), datetime(2024, 3, 1)]
    assert [cell.value for cell in row] == ["007", -12.5, *times, "1.10", "=1+1", '["a"]']
    assert "".join(cell.data_type for cell in row) == "snddsss"


def test_text_in_a_column_of_numbers_spoils_neither_its_type_nor_itself(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    rows = [{"kg": 2}, {"kg": "n/a"}, {"kg": Decimal("0.25")}]
    write(tmp_path / "t.parquet", *rows, types={"kg": int, "day": date})
    table = parquet.read_table(tmp_path / "t.parquet")
    assert table["kg"].to_pylist() == [Decimal(2), None, Decimal("0.25")]
    assert table["kg_text"].to_pylist() == [None, "n/a", None]
    assert str(table["day"].type) == "date32[day]"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The location of a table `t`, and a function that runs SQL beside it."""
    if request.param == "postgresql":
        postgres = request.getfixturevalue("postgres")
        postgres.sql("DROP TABLE IF EXISTS t")
        return postgres.url().partition("?")[0] + "#t", postgres.sql

    def sql(statement):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection, connection:
            return connection.execute(statement).fetchall()

    return f"{tmp_path / 'shop.db'}#t", sql


def test_rows_are_upserted_by_key_and_the_users_own_columns_stay(database):
    table, sql = database
    write(table, {"sku": "007", "price": 10}, {"sku": "008", "price": 9})
    sql("ALTER TABLE t ADD COLUMN mine text")
    sql("UPDATE t SET mine = 'kept'")
    odd = 'a "%s" $1 ?'
    write(table, {"sku": "007", "price": Decimal("12.5"), odd: "x'); --"}, {"sku": "009"})
    assert sql("SELECT * FROM t ORDER BY sku") == [
        ("007", 12.5, "kept", "x'); --"),
        ("008", 9, "kept", None),
        ("009", None, None, None),
    ]


def test_postgresql_gets_real_types(postgres):
    write(postgres.url().partition("?")[0] + "#typed", ITEM)
    assert postgres.sql("SELECT * FROM typed") == [tuple(ITEM.values())]


def test_rows_with_no_key_are_not_doubled_by_a_second_run(database):
    table, sql = database
    for _ in range(2):
        write(table, {"a": 1}, {"a": 1}, {"a": 2})
    assert sql("SELECT a FROM t ORDER BY a") == [(1,), (1,), (2,)]


def test_an_upsert_that_fails_changes_nothing(database):
    table, sql = database
    sql("CREATE TABLE t (name text PRIMARY KEY, price integer CHECK (price > 0))")
    with pytest.raises(UsageError, match="its key is name, which some rows lack or share"):
        write(table, {"name": "a"}, {"name": "a"})
    with pytest.raises(StoreError, match="cannot write"):
        write(table, {"name": "a", "price": 1, "more": 1}, {"name": "b", "price": -1})
    write(table, {"name": "c"})
    assert sql("SELECT * FROM t") == [("c", None)]


def test_a_crawls_store_is_no_place_for_a_table(pushed, tmp_path):
    pushed("items.csv", store=tmp_path / "s.db", in_process=True)
    with pytest.raises(UsageError, match="it is a crawl's store"):
        pushed("s.db")
