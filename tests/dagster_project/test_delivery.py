"""Mail through a real SMTP server, and chat through a real HTTP one, both on this machine."""

import json
import logging
import socket
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from fleets import add_events, cli, day, fleet_with
from watchkeeper import job
from watchkeeper.fleet import Fleet
from watchkeeper.report import outbox, overview
from watchkeeper.report.addresses import Address
from watchkeeper.report.delivery import retry_deliveries
from watchkeeper.warehouse.database import utc_now

SECRET = "s3cr/et%41@x"


class Mailbox:
    def __init__(self):
        self.mail = []
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.server = Controller(self, "127.0.0.1", self.port, authenticator=self.log_in, auth_require_tls=False)

    def log_in(self, server, session, envelope, mechanism, given):
        return AuthResult(success=given.password.decode() == SECRET, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = message_from_bytes(envelope.content, policy=policy.default)
        self.mail += [(each.partition("@")[0], message) for each in envelope.rcpt_tos]
        return "250 OK"

    def address(self, query):
        return f"mailto://job:${{PASSWORD}}@127.0.0.1:{self.port}?from=job@example.com&{query}"


@pytest.fixture
def box(monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)
    found = Mailbox()
    yield found
    found.server.stop(no_assert=True)


def configure(fleet, text):
    with (fleet / "fleet.toml").open("a") as file:
        file.write(text)


def test_each_recipient_gets_each_message_once_though_one_is_refused(fleet, box, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    office = box.address("to=office@example.com,gone@example.com,owner@example.com&cc=files@example.com")
    configure(fleet, f'[delivery]\nto = ["{office}", "mailtoo://job:${{PASSWORD}}@127.0.0.1"]\n')
    configure(fleet, f'[vessels.alpha.delivery]\nto = "{box.address("to=chief@example.com")}"\n')
    settings = (fleet / "fleet.toml").read_text().replace('"MV Alpha"', '"Alpha <b>\\nBcc: x@example.com"')
    (fleet / "fleet.toml").write_text(settings.replace('"Test fleet"', '"Fleet\\nBcc: x@example.com"'))
    down = cli("run", fleet, "--notify", "--verbose")
    assert (down.exit_code, "kept for another try" in down.output) == (0, True)
    box.server.start()
    said = [cli("run", fleet, "--notify", "--verbose").output, *retry_deliveries(Fleet.load(fleet))]
    assert "of address 1 did not take it" in said[-2]
    assert "address 2 is not one that Apprise understands" in said[-1]
    mail = dict(box.mail)
    assert sorted(name for name, _ in box.mail) == ["chief", "files", "office", "owner"]
    assert ("1 act, 1 watch" in mail["office"]["Subject"], mail["office"]["Bcc"]) == (True, None)
    assert all(word in mail["office"].get_content() for word in ("Alpha <b>", "filter fouled", "unsteady", "days old"))
    [sheet] = mail["chief"].iter_attachments()
    assert "Air filter fouled" in mail["chief"]["Subject"]
    assert (sheet.get_filename(), "<svg" in sheet.get_content()) == (f"alpha-{day(74)}.html", True)

    later = utc_now() + timedelta(4)
    for module in (outbox, overview):
        monkeypatch.setattr(module, "utc_now", lambda: later)
    assert "given up after 3 days" in retry_deliveries(Fleet.load(fleet))[0]
    assert retry_deliveries(Fleet.load(fleet)) == []
    add_events(fleet, f"bravo,{day(75)},rebaseline,cylinder_4")
    said.append(cli("run", fleet, "--notify", "--through", day(75)).output)
    assert "given up after 3 days" in (fleet / "reports/index.html").read_text("utf-8")
    assert sorted(name for name, _ in box.mail[4:]) == ["files", "office", "owner"]  # the ship has nothing new
    assert all(word in box.mail[-1][1].get_content() for word in ("Closed\r\n- MV Bravo", "New baselines"))

    written = b"".join(path.read_bytes() for path in fleet.rglob("*") if path.is_file())
    assert b"s3cr" not in written + " ".join([down.output, *said, caplog.text]).encode()


def test_a_failure_is_sent_and_a_mistyped_setting_shows_no_secret(fleet, box):
    box.server.start()
    configure(fleet, f'[delivery]\nto = ["{box.address("to=office@example.com")}"]\n')
    configure(fleet, '[vessels.alpha.delivery]\nto = [["mailto://job:s3cret@127.0.0.1"]]\n')
    failed = cli("run", fleet, "--notify")
    [(_, message)] = box.mail
    assert (failed.exit_code, message["Subject"]) == (2, "Watchkeeper could not run")
    assert "s3cret" not in failed.output + message.get_content()


@pytest.mark.parametrize("form", ["mailto://job:${PASSWORD}@{}", "mailto://job:a/b@{}", "${WHOLE}"])
def test_a_password_may_hold_a_slash(form, monkeypatch):
    host = "127.0.0.1:2525?from=job@example.com&to=office@example.com"
    monkeypatch.setenv("PASSWORD", "a/b")
    monkeypatch.setenv("WHOLE", f"mailto://job:a/b@{host}")
    service = Address(form.replace("{}", host))._service
    assert (service.password, service.smtp_host, service.port) == ("a/b", "127.0.0.1", 2525)


def test_a_long_chat_message_is_split_and_goes_on_from_the_part_that_failed(tmp_path, monkeypatch):
    received, answers = [], iter([200, 500, 200, 200])

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            posted, answer = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), next(answers)
            if answer == 200:
                received.append((self.path, posted["title"], posted["message"]))
            self.send_response(answer)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HOOK", "team/room")
        settings = f'[delivery]\nto = "json://127.0.0.1:{server.server_port}/${{HOOK}}"'
        fleet, lines = Fleet.load(fleet_with(tmp_path, {}, settings)), [f"Ship {n}" for n in range(8000)]
        outbox.Outbox(fleet.folder).add(f"{day(0)}-summary", outbox.Message(title="Summary", body="\n".join(lines)))
        problems = [len(retry_deliveries(fleet)) for _ in range(3)]
        server.shutdown()
    assert problems == [1, 0, 0]
    assert [each[:2] for each in received] == [("/team/room", "Summary"), ("/team/room", ""), ("/team/room", "")]
    assert "\n".join(body for *_, body in received).splitlines() == lines


@pytest.mark.parametrize(("run_error", "expected_subject"), [(None, "1 act, 1 watch"), ("No space", "could not run")])
def test_a_message_is_sent_though_fleet_toml_breaks_during_the_run(
    fleet, box, monkeypatch, run_error, expected_subject
):
    box.server.start()
    configure(fleet, f'[delivery]\nto = "{box.address("to=office@example.com")}"\n')
    sync = job.sync

    def break_settings_and_sync(session):
        configure(fleet, "[vessels.half_typed\n")
        if run_error:
            raise OSError(run_error)
        sync(session)

    monkeypatch.setattr(job, "sync", break_settings_and_sync)
    assert cli("run", fleet, "--notify").exit_code == (2 if run_error else 0)
    [(recipient, message)] = box.mail
    assert recipient == "office" and expected_subject in message["Subject"]
