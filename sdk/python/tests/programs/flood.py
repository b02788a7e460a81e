"""Makes 12 MiB of records, says so, and ends when it is told to."""

import sys

from model import ask

for number in range(192):
    ask(number, model="m" * 65536)
print("asked", flush=True)
sys.stdin.readline()
