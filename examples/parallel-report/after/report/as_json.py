import json


def format_json(rows):
    return json.dumps(dict(rows))
