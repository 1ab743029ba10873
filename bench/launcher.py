"""A compiler launcher that notes what each compile cost, independently of optscope.

Usage: launcher.py NOTES COMPILER ARGUMENT...

It is run on its own as a script, and leaves one JSON file for each process in the folder NOTES.
"""

import json
import os
import sys
import time


def main(notes: str, argv: list[str]) -> int:
    start = time.perf_counter()
    pid = os.posix_spawnp(argv[0], argv, os.environ)
    _, status, usage = os.wait4(pid, 0)
    note = {
        "source": next((word for word in argv if word.endswith((".c", ".cc", ".rs", ".bc"))), None),
        "wall_s": time.perf_counter() - start,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_bytes": usage.ru_maxrss * 1024,
    }
    with open(f"{notes}/{pid}.json", "w") as file:
        json.dump(note, file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
