import unittest

from billing.invoice import render


class InvoiceTest(unittest.TestCase):
    def test_total_counts_each_line(self):
        self.assertEqual(render([("A", "2.50", 2), ("B", "1", 1)]), "Total: $3.50")

    def test_half_a_cent_rounds_up(self):
        self.assertEqual(render([("A", "1.005", 1)]), "Total: $1.01")
