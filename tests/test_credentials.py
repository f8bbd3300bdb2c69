"""What a job is shown of a file that holds both settings and credentials."""

import pytest

from vibegit.jobs.sandbox.credentials import without_credentials

DUMMY = "dummy" * 4


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("registry=https://r.test/\n//r.test/:_authToken=DUMMY\n", "registry=https://r.test/\n\n"),
        ("\turl = https://me:DUMMY@r.test/a", "\turl = https://r.test/a"),
        ("\turl = https://DUMMY@r.test/a", "\turl = https://r.test/a"),
        ('"//r.test/:_authToken" "DUMMY"\nregistry "https://r.test"', '\nregistry "https://r.test"'),
        ('"@a" = { token = "DUMMY", url = "https://r.test" }', '"@a" = { token = "", url = "https://r.test" }'),
        ('BUNDLE_R__TEST: "me:DUMMY"\nBUNDLE_BUILD__PG: "-x"', '\nBUNDLE_BUILD__PG: "-x"'),
        ("gpr.key=DUMMY\nsigningKey=DUMMY\\\n  DUMMY\norg.gradle.daemon=false", "\n\norg.gradle.daemon=false"),
        ("<id>a</id><password>DUMMY</password><gpg.passphrase>DUMMY</gpg.passphrase>", "<id>a</id>"),
        ("<id>a</id><httpHeaders>\n<property><value>DUMMY</value></property>\n</httpHeaders>", "<id>a</id>"),
        ("\turl = ssh://git@r.test/a\n\tpushurl = https://me@r.test/a", None),
        ('[branch "fix_auth"]\n[user]\n\tsigningkey = ~/.ssh/a.pub\n', None),
    ],
)
def test_only_credentials_are_taken_out(tmp_path, text, shown):
    (tmp_path / "settings").write_text(text.replace("DUMMY", DUMMY))
    rest = without_credentials(tmp_path / "settings")
    assert rest == (None if shown is None else shown.encode())
