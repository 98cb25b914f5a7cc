import unittest

from report.as_json import format_json


class FormatTest(unittest.TestCase):
    def test_one_row(self):
        self.assertEqual(format_json([("apples", 3)]), '{"apples": 3}')
