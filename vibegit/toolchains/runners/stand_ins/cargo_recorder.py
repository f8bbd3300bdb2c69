"""What cargo starts in place of a test program or rustdoc. It prints how it was started, and runs nothing.

It runs as a script, with only the standard library.
"""

import json
import os
import sys

MARK = "\x1elaunch "

if __name__ == "__main__":
    folder = os.getcwd()  # noqa: PTH109 (pathlib is slow to load)
    print(MARK + json.dumps({"command": sys.argv[1:], "folder": folder, "env": dict(os.environ)}), file=sys.stderr)
