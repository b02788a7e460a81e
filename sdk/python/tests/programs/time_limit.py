"""An alarm goes off while the hooks are at work."""

import signal

import retrylens


class Label:
    def __str__(self) -> str:
        signal.raise_signal(signal.SIGALRM)
        return ""


def give_up(*_: object) -> None:
    raise TimeoutError


signal.signal(signal.SIGALRM, give_up)
with retrylens.run("job", labels={"tenant": Label()}):
    pass
