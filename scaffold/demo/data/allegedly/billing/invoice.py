from decimal import Decimal

from billing.money import format_money


def total(lines):
    return sum(Decimal(price) for _, price, _ in lines)


def render(lines):
    return "Total: " + format_money(total(lines))
