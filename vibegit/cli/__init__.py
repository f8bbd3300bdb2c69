"""Commands parse, call and print. Each imports its operation when it runs, so queries start fast.

What follows keeps libraries from loading parts that a query never uses, which is a tenth of its time.
"""

import gettext
import sys
from importlib import import_module

vars(gettext)["gettext"] = str  # click has no translations, but would load `locale` to search for them

sys.set_lazy_imports("all")
try:
    for name in ("msgspec", "msgspec.json", "subprocess"):
        import_module(name)
finally:
    sys.set_lazy_imports("normal")  # other libraries register things by importing them
