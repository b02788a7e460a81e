"""One request before, in and after each kind of child."""

import multiprocessing
import os
import subprocess
import sys

import retrylens
from model import ask

if __name__ == "__main__":
    ask("parent")
    if os.fork() == 0:
        ask("fork")
        os._exit(0)
    os.wait()
    subprocess.run([sys.executable, "-c", "import model; model.ask('subprocess')"], check=True)
    with retrylens.run("pool"):
        for method in ("fork", "spawn"):
            child = multiprocessing.get_context(method).Process(target=ask, args=(method,))
            child.start()
            child.join()
    ask("exec")
    os.execv(sys.executable, [sys.executable, "-c", "import model; model.ask('after exec')"])
