echo "tax.py:1: error: Incompatible types  [assignment]"
exit 1
