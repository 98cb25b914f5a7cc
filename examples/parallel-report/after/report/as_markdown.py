def format_markdown(rows):
    return "\n".join(f"- {name}: {count}" for name, count in rows)
