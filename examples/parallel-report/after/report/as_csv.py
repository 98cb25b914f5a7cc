def format_csv(rows):
    return "\n".join(f"{name},{count}" for name, count in rows)
