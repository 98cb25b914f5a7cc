from billing.invoice import total
from billing.legacy import dollars


def monthly(invoices):
    return dollars(round(sum(total(lines) for lines in invoices), 2))
