import unittest

from report.as_markdown import format_markdown


class FormatTest(unittest.TestCase):
    def test_one_row(self):
        self.assertEqual(format_markdown([("apples", 3)]), "- apples: 3")
