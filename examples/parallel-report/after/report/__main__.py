import sys

from report.as_csv import format_csv
from report.as_json import format_json
from report.as_markdown import format_markdown

FORMATTERS = {"csv": format_csv, "json": format_json, "markdown": format_markdown}

print(FORMATTERS[sys.argv[1]]([("apples", 3), ("pears", 5)]))
