import email.policy
import json
import os
import pwd
import socket
import subprocess

import pytest
from aiosmtpd.controller import Controller

from tests.support.home import error_of
from tests.support.web import Web
from tradewind import CronJobOperator
from tradewind.authoring.exceptions import AirflowException
from tradewind.operators import cron_job

ME = pwd.getpwuid(os.geteuid())
# Each as the crontab has it, and as the shell must get it.
COMMANDS = [
    (r"""echo "{{ ds }}" '{\% raw \%}' ${#HOME} {#x} \"""" + "'''a'''", None),
    (r"printf '\%s\n' $0 ~ $(pwd) `echo \$A` a\\ b", r"printf '%s\n' $0 ~ $(pwd) `echo \$A` a\ b"),
    ("echo {1..3} 한글 é; exit 99", None),
    ("echo $A >&2; kill -9 $$", None),
    ("./backup.sh", None),
]


def import_rows(home, *words, answer="", exits=0):
    done = home.run("import-crontab", *words, "-o", "json", answer=answer, exits=exits)
    return json.loads(done.stdout), done.stderr


def test_a_webhooks_address_is_kept_out_of_the_file_and_a_plain_one_is_not(home):
    text = "CHAT=https://hooks.chat.invalid/services/T0/hunter2\nSITE=https://shop.invalid/v2/orders\n@daily ./report\n"
    home.run("import-crontab", "-", answer=text)
    written = (home.dags / "cron_report.py").read_text()
    assert "hunter2" not in written and '"CHAT": "cron_secret_chat"' in written and "shop.invalid/v2/orders" in written


def test_an_import_can_be_repeated(home):
    text = "# Back up\n30 2 * * * ./backup.sh\n30 2 * * * ./backup.sh\n99 * * * * x\n@reboot y\n0 0 30 2 * z\n"
    text += "CRON_TZ=Asia/Seoul\nDB_PASS=hunter2\n@daily ./report\nCRON_TZ=Mars/Olympus\n@daily ./late\n"
    path, mine = home.out / "jobs", home.write("cron_backup.py", "mine = 1")
    path.write_text(text)

    planned, _ = import_rows(home, path, "--dry-run", exits=1)
    assert os.listdir(home.dags) == [mine.name]
    rows, said = import_rows(home, path, "--tz", "Europe/Berlin", exits=1)
    assert [row["dag_id"] for row in planned] == [row["dag_id"] for row in rows]
    assert [(int(row["line"]), row["status"], row["dag_id"]) for row in rows] == [
        (2, "imported", "cron_backup_2"),
        (3, "imported", "cron_backup_3"),
        (4, "failed", ""),
        (5, "left out", ""),
        (6, "left out", ""),
        (9, "imported", "cron_report"),
        (11, "failed", ""),
    ]
    assert "T02:30:00" in rows[0]["next_run"] and rows[5]["next_run"].endswith("T00:00:00+09:00")
    assert "Line 4: The minute is '99'" in said and "remove its line from the crontab" in said
    assert mine.read_text() == "mine = 1"
    assert "hunter2" not in said + (home.dags / "cron_report.py").read_text()

    (home.dags / "kept").mkdir()
    (home.dags / "cron_report.py").rename(home.dags / "kept/renamed.py")
    before = {file: file.read_bytes() for file in home.dags.rglob("*.py")}
    again, _ = import_rows(home, "-", "--tz", "Europe/Berlin", answer="\n" + text.replace("\n", "\r\n"), exits=1)
    assert [row["status"] for row in again if row["dag_id"]] == ["already imported"] * 3
    assert {file: file.read_bytes() for file in home.dags.rglob("*.py")} == before

    path.write_text("PATH=/bin\n30 2 * * * ./backup.sh\n45 2 * * * ./backup.sh\n")
    edited, said = import_rows(home, path, "--tz", "Europe/Berlin")
    assert [row["status"] for row in edited] == ["already imported", "imported"]
    assert "has changed since" in said and "cron_backup_3.py is gone from the crontab" in said


def test_with_no_file_it_asks_crontab(home):
    command = home.out / "crontab"
    command.write_text('#!/bin/sh\necho "no crontab for me" >&2; exit 1\n')
    command.chmod(0o755)
    home.env["PATH"] = f"{home.out}:{home.env['PATH']}"
    assert "no crontab for me" in error_of(home.run("import-crontab", exits=1))
    command.write_text('#!/bin/sh\n[ "$*" = -l ] && echo "@daily true"\n')
    assert "cron_true" in home.run("import-crontab").stdout
    assert f'user="{ME.pw_name}"' in (home.dags / "cron_true.py").read_text()


@pytest.fixture
def inbox(home):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(Inbox(), "127.0.0.1", port, server_hostname="mail", ready_timeout=60)
    controller.start()
    home.set(smtp__smtp_host="127.0.0.1", smtp__smtp_port=port, smtp__smtp_starttls=False)
    yield controller.handler
    controller.stop()


def test_through_the_scheduler_a_job_does_what_the_shell_does(home, inbox):
    script = home.out / "backup.sh"
    script.write_text('#!/bin/sh\necho "{{ not a template }}"\n')
    script.chmod(0o755)
    lines = [f"HOME={home.out}", f"OUT={home.out}", "A='{{ a }} $b'", *(f"@yearly {each}" for each, _ in COMMANDS)]
    lines += [r"@yearly cat > input %one%100\%", "@yearly env > env", "SHELL=/bin/bash", "API_TOKEN=hunter2"]
    lines += ["MAILTO=ann@example.com, root", "@yearly echo {1..2} '<b>' $API_TOKEN", "@yearly true"]
    home.set(core__default_task_retries=3, core__dags_are_paused_at_creation=False)
    rows, _ = import_rows(home, "-", answer="\n".join(lines))
    dag_ids = [row["dag_id"] for row in rows]
    assert {row["dag_id"]: str(row["is_paused"]) for row in home.rows("dags", "list")} == dict.fromkeys(dag_ids, "True")
    home.run("check")
    home.run("dags", "unpause", "--treat-dag-id-as-regex", "cron_", "-y")
    assert not any(map(home.runs, dag_ids))
    home.start_scheduler()
    web = Web(home)
    for dag_id in dag_ids:
        assert web.client().post(f"/api/v1/dags/{dag_id}/dagRuns", json={"dag_run_id": "now"}).status_code == 200
    web.close()
    states = [home.finished_runs(dag_id)[0].state for dag_id in dag_ids]
    logs = [home.log(dag_id, "now", "run") for dag_id in dag_ids]

    env = {"HOME": str(home.out), "PATH": "/usr/bin:/bin", "A": "{{ a }} $b"}
    for (written, meant), state, log in zip(COMMANDS, states, logs, strict=False):
        command = ["/bin/sh", "-c", meant or written.replace(r"\%", "%")]
        done = subprocess.run(
            command, env=env, cwd=home.out, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.stdout and "".join(f"{line}\n" for line in said_in(log)).startswith(done.stdout), log
        assert state == ("failed" if done.returncode else "success")
    assert home.lines("input") == ["one", "100%"]
    given = dict(line.split("=", 1) for line in home.lines("env"))
    assert given.items() >= (env | {"SHELL": "/bin/sh", "LOGNAME": ME.pw_name}).items()
    assert not {"TRADEWIND_HOME", "API_TOKEN", "AIRFLOW_CTX_DAG_ID", "PYTHONPATH"} & given.keys()
    assert said_in(logs[-2])[0] == "1 2 <b> ***"
    [mail] = inbox
    assert (mail["To"], mail.get_body(["html"]).get_content().split()) == (
        "ann@example.com",
        ["<pre>1", "2", "&lt;b&gt;", "***", "</pre>"],
    )


def said_in(log):
    return [line.partition(" - ")[2] for line in log.partition("Running as ")[2].splitlines()[1:]]


def test_the_machines_environment_gives_way_to_crons_and_the_crontabs(tmp_path, monkeypatch):
    (tmp_path / "environment").write_text('# A=0\nexport A="a b"\nB=b\nPATH=/nowhere\n')
    monkeypatch.setattr(cron_job, "MACHINE_ENVIRONMENT_FILES", [tmp_path / "environment", tmp_path / "none"])
    command = f'echo "$A|$B|$PATH|$LOGNAME|$(ls)" > {tmp_path}/seen'
    CronJobOperator(task_id="t", command=command, env={"B": "mine", "LOGNAME": "x", "HOME": "/no/such"}).execute({})
    assert (tmp_path / "seen").read_text() == f"a b|mine|/usr/bin:/bin|{ME.pw_name}|\n"


def test_a_job_runs_as_its_user_or_not_at_all(monkeypatch):
    job = CronJobOperator(task_id="t", command='[ "$(id -un) $LOGNAME" = "nobody nobody" ]', user="nobody")
    if os.geteuid() == 0:
        job.execute({})
    monkeypatch.setattr(os, "geteuid", lambda: 4242)
    with pytest.raises(AirflowException, match="only root"):
        job.execute({})
    with pytest.raises(AirflowException, match="no user 'no-such-user'"):
        CronJobOperator(task_id="t", command="true", user="no-such-user").execute({})
