"""Serves SMTP with STARTTLS and with TLS from the start, for the user anna alone.

Usage: mail_server.py CERTIFICATE KEY MECHANISM. It prints its two ports, then a line of JSON for
each message that it takes.
"""

import asyncio
import email.policy
import json
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session


class Printer:
    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        assert isinstance(envelope.content, bytes) and server.transport is not None
        letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
        taken = {
            "encrypted": server.transport.get_extra_info("ssl_object") is not None,
            "to": envelope.rcpt_tos,
            "subject": str(letter["Subject"]),
            "body": letter.get_content(),
            "defects": [repr(defect) for defect in letter.defects],
        }
        print(json.dumps(taken), flush=True)
        return "250 OK"


def authenticate(
    server: SMTP, session: Session, envelope: Envelope, mechanism: str, login: LoginPassword
) -> AuthResult:
    return AuthResult(success=login == (b"anna", b"sesame"), handled=False)


async def main(certificate: str, key: str, mechanism: str) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)

    def session(upgrades: bool) -> SMTP:
        return SMTP(
            Printer(),
            hostname="localhost",
            tls_context=tls if upgrades else None,
            require_starttls=upgrades,
            auth_required=True,
            # aiosmtpd counts only STARTTLS as TLS.
            auth_require_tls=upgrades,
            auth_exclude_mechanism={"PLAIN", "LOGIN"} - {mechanism},
            authenticator=authenticate,
        )

    loop = asyncio.get_running_loop()
    starttls = await loop.create_server(lambda: session(True), "127.0.0.1", 0)
    implicit = await loop.create_server(lambda: session(False), "127.0.0.1", 0, ssl=tls)
    print(*(server.sockets[0].getsockname()[1] for server in (starttls, implicit)), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
