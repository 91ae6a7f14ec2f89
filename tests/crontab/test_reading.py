"""Commands, input and values are as Debian's cron 3.0pl1-162 gave them. Only it trims the end of a quoted value."""

import ast
import random

import pytest

from tradewind.migrate.crontab.dag_files import dag_file, mark_of, marks_in, name_for
from tradewind.migrate.crontab.notes import notes_on
from tradewind.migrate.crontab.reading import Job, read_jobs, seems_to_name_users
from tradewind.migrate.crontab.sources import Source, sources_at
from tradewind.model.errors import TradewindError


def read(text, is_system=False):
    return list(read_jobs(Source("test", text.split("\n")), is_system=is_system))


@pytest.mark.parametrize(
    ("text", "command", "stdin"),
    [
        (r"echo 'a\\b \\\\c \%d \\\%e \n' # too", r"echo 'a\b \\c %d \%e \n' # too", ""),
        (r"cat %one%two\%x\\y\\%z\n", "cat ", "one\ntwo%x\\\\y\\\\\nz\\n\n"),
        ("cat %one%", "cat ", "one\n"),
        ("cat %", "cat ", ""),
        ("cat %a\\", "cat ", "a\\\n"),
        ("echo \\", "echo \\", ""),
        (r"date +\%F  ", "date +%F", ""),
        ("echo \\ ", "echo \\ ", ""),
        ("cat %a ", "cat ", "a \n"),
        ("A=1 env", "A=1 env", ""),
    ],
)
def test_percent_signs_and_backslashes(text, command, stdin):
    [job] = read(f" 1\t2  * * *\t{text}")
    assert (job.times, job.command, job.stdin) == ("1 2 * * *", command, stdin)


def test_a_setting_holds_from_its_line_on():
    first, second = read(
        '@daily a\nA = two  words  \nB="  q "\nC=\'it"s\'\nD=x # c\nE=$HOME/~\nF=a"b"\n"G H"=""\nI=\n@daily b'
    )
    assert first.env == {}
    values = {"A": "two  words", "B": "  q ", "C": 'it"s', "D": "x # c", "E": "$HOME/~", "F": 'a"b"'}
    assert second.env == values | {"G H": "", "I": ""}


def test_the_comment_above_a_job_describes_it():
    jobs = read(
        "# Edit this file\n# m h  dom mon dow   command\n@daily a\n# Far off\n\n@daily b\n"
        "#0 5 * * * old\n#TOKEN=abc\n## --- Back up\n# 2 databases ---\n@daily c\n@daily d"
    )
    assert [job.description for job in jobs] == ["", "", "Back up 2 databases", ""]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("61 * * * * x", "minute is '61'"),
        ("* * * * /bin/x now", "day of the week"),
        ("* * * * *", "no command"),
        ("0 0 12 * * ? x", "sixth"),
        ("@dayly x", "Did you mean '@daily'"),
        ("@reboot x", "machine starts"),
        ("export TOKEN=hunter2", "export"),
        ('TOKEN="hunter2" # old', "quote"),
        ("hunter2", "neither"),
        ("@daily caf\udce9", "UTF-8"),
        ("@daily " + "x" * 20_000, "too long"),
    ],
    ids=range(11),
)
def test_a_bad_line_is_named_and_the_rest_are_read(line, reason):
    refusal, job = read(f"\n{line}\n@daily fine")
    assert (refusal.line, job.command) == (2, "fine")
    assert reason in refusal.reason and "hunter2" not in refusal.reason


def test_system_crontabs():
    job, refusal = read("@daily\twww-data  cd / && x\n@daily /bin/x now", is_system=True)
    assert (job.user, job.command, refusal.line) == ("www-data", "cd / && x", 2)
    for text, expected in {
        "A=1 2 3 4 5 6\n1 * * * * root x\n@daily deploy y": True,
        "1 * * * * sync now\n@daily echo hi": False,
        "1 * * * * root x\n@daily /bin/y z": False,
    }.items():
        assert seems_to_name_users(Source("test", text.split("\n"))) is expected


def test_files_and_folders(tmp_path):
    folder, said = tmp_path / "cron.d", []
    folder.mkdir()
    (folder / "app").write_bytes(b"\xef\xbb\xbfA=1\r\n# caf\xe9\r\n@daily root x")
    (folder / "app.dpkg-old").write_text("@daily root old\n")
    [source] = sources_at(str(folder), said.append)
    assert list(read_jobs(source, is_system=source.is_system)) == [
        Job(3, "@daily", "root", "x", "", {"A": "1"}, "caf\ufffd")
    ]
    assert "app.dpkg-old is left out" in said[0]
    for content, complaint in (("@daily x".encode("utf-16"), "not UTF-8"), (b"#" * (2 << 20), "larger than")):
        (folder / "app").write_bytes(content)
        with pytest.raises(TradewindError, match=complaint):
            sources_at(str(folder / "app"), print)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("@daily tar cf $(date +%F).tar .", "ends at its first %"),
        ("@daily mysqldump -u me -phunter2 db", "secret"),
        ("@daily curl -H 'X-Api-Key: hunter2' api.invalid", "secret"),
        ("@daily curl -H 'Authorization: Basic aHVudGVy' api.invalid", "secret"),
        ("@daily x && curl https://ping.invalid/0b1c2d3e-aaaa-bbbb-cccc-0123456789ab", "secret"),
        ("@daily curl https://chat.invalid/bot12:AAH9dqTcvCH1vGWJxfSeofSAs0K5/send", "secret"),
        ("MAILTO=root\n@daily x", "local mailbox root"),
        ("TZ=Asia/Seoul\n@daily x", "only for the command"),
        ("0 0 1 * 1 x", "either day"),
        ("0 0 */2 * 1 x", "both day"),
        ("@daily root x", "--system"),
    ],
)
def test_what_may_surprise_is_noted(text, note):
    [found] = notes_on(*read(text), "UTC")
    assert note in found


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cd /srv && nice -n 5 python3 ./send-report.py -v", "cron_send_report"),
        ("test -x /usr/sbin/anacron || { cd / && run-parts /etc/cron.daily; }", "cron_run_parts"),
        ("A=/b flock -n /tmp/x.lock $HOME/bin/backup.sh >/dev/null 2>&1", "cron_backup"),
        ("./백업", "cron_job"),
    ],
)
def test_a_dag_is_named_after_its_program(command, name):
    assert name_for(command) == name


def test_any_text_stays_text_in_the_file():
    chance = random.Random(3)
    for _ in range(300):
        text = "".join(chance.choices("\"'\\{}#\n\r\x0c\u2028é😀 ", k=chance.randint(1, 8)))
        job = Job(1, "@daily", text, text, text, {text: text}, text)
        mark = mark_of(job, "UTC", job.env, text)
        source = dag_file("cron_x", job, "UTC", job.env, {}, text, mark).encode()
        assert [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)].count(text) == 6
        assert marks_in(source) == [mark]
