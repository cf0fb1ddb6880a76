from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk.extract.money import currency_of
from sitewalk.recipes import Field
from sitewalk.recipes.values import kind_of, typed, with_type

quick = settings(max_examples=150, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("text", "locale", "amount", "currency"),
    [
        ("£1,299.00", "en-GB", "1299.00", "GBP"),
        ("1.299,00 €", "en", "1299.00", "EUR"),
        ("1.299 €", "de", "1299", "EUR"),
        ("$1,299", "en-CA", "1299", "CAD"),
        ("1 299,50 zł", "pl", "1299.50", "PLN"),
        ("CHF 1’299.–", "de-CH", "1299", "CHF"),
        ("249,- kr", "nb", "249", "NOK"),
        ("₹1,23,456", "en-IN", "123456", "INR"),
        ("$ 79 00", "en", "79.00", "USD"),
        ("$ 79 . 95", "en", "79.95", "USD"),
        ("79€95", "fr", "79.95", "EUR"),
        ("-£5.00", "en", "-5.00", "GBP"),
        ("2 for $15 AUD", "en", "15", "AUD"),
    ],
)
def test_money_is_an_amount_and_a_currency(text, locale, amount, currency):
    assert typed(text, Field(type="money"), locale) == Decimal(amount)
    assert currency_of(text, locale) == currency


@pytest.mark.parametrize(
    ("text", "locale"),
    [
        ("March 4, 2021", "en"),
        ("Thu, 4th Mar 2021", "en"),
        ("03/04/2021", "en-US"),
        ("04/03/2021", "en-GB"),
        ("4.3.2021", "en"),
        ("4. März 2021", "de"),
        ("4 de marzo de 2021", "es"),
        ("4 марта 2021 г.", "ru"),
        ("2021年3月4日", "ja"),
    ],
)
def test_a_date_is_read_in_the_sites_locale(text, locale):
    assert typed(text, Field(type="date"), locale) == date(2021, 3, 4)


def test_a_time_keeps_its_zone():
    moment = typed("2021-03-04 15:30:00 +00:00", Field(type="datetime"), "en")
    assert moment == datetime(2021, 3, 4, 15, 30, tzinfo=UTC)


@quick
@given(st.decimals(0, 10**8, places=2), st.sampled_from([",.", ".,", " ,", "’."]))
def test_an_amount_with_cents_needs_no_locale(amount, marks):
    text = f"{amount:,}".translate(str.maketrans(",.", marks))
    for locale in ("en", "de"):
        assert typed(f"€{text}", Field(type="money"), locale) == amount


@quick
@given(st.text("0123456789.,-/: €$£kmMay²٣", max_size=14))
def test_any_text_can_be_typed(text):
    for kind in ("number", "money", "date", "datetime"):
        value = typed(text, Field(type=kind), "en")
        assert kind_of(text) != kind or not isinstance(value, str) or text[-1] in "km²"


def test_the_values_overrule_a_wrong_locale():
    dates = with_type(Field(), "opened", ["03/04/2021", "25/04/2021"], "en-US")
    assert typed("03/04/2021", dates, "en-US") == date(2021, 4, 3)
    prices = with_type(Field(), "price", ["1.299 €", "12,50 €"], "en-US")
    assert typed("1.299 €", prices, "en-US") == 1299


@pytest.mark.parametrize(
    "texts", [["007", "123"], ["9780307269997"], ["1.2.3"], ["500 g", "2 kg"], ["3 Eggs"], ["6-5"]]
)
def test_what_a_number_would_spoil_stays_text(texts):
    assert with_type(Field(), "value", texts, "en").type == "text"


def test_a_value_in_another_unit_is_not_mixed_in():
    field = with_type(Field(), "height", ["137 m", "1,506 m", "n/a"], "en")
    assert [typed(text, field, "en") for text in ("1,506 m", "2 km")] == [1506, "2 km"]
