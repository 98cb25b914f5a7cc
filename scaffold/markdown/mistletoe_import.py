"""Import mistletoe's block parser without the start-up cost of its inline parser."""

import sys

__all__ = ["block_token", "block_tokenizer", "token"]

# On import it looks through all of Unicode for punctuation, which takes longer than most commands.
# Only emphasis depends on that table, and inline markup is never parsed here.
_original_maxunicode, sys.maxunicode = sys.maxunicode, 127
try:
    from mistletoe import block_token, block_tokenizer, token
finally:
    sys.maxunicode = _original_maxunicode
