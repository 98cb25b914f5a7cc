import unittest

from report.as_csv import format_csv


class FormatTest(unittest.TestCase):
    def test_one_row(self):
        self.assertEqual(format_csv([("apples", 3)]), "apples,3")
