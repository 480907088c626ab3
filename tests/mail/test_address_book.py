import pytest

from spamnb import InputError
from spamnb.mail.address_book import read_addresses

BOTH = ["ann@example.org", "bob@example.net"]
BOOKS = {
    "folded and grouped.vcf": """BEGIN:VCARD\r\nVERSION:3.0\r\nFN:Ann\r
item1.EMAIL;type=INTERNET;type=pref:Ann@exam\r\n ple.org\r\nNOTE:ask\r\n EMAIL:eve@example.com\r
IMPP:xmpp:chat@example.com\r\nEND:VCARD\r\nbegin:vcard\r\nversion:4.0\r
email;label="a:not@example.com":bob@example.net\r\nend:vcard\r\n""",
    "quoted-printable.vcf": """BEGIN:VCARD\nVERSION:2.1\nN;CHARSET=Windows-1252:Zoë
EMAIL;ENCODING=QUOTED-PRINTABLE:ann=40exam=\nple.org\nEMAIL;PREF;INTERNET:bob@example.net\nEND:VCARD""",
    "several in a cell.csv": """Name,Notes,E-mail 1 - Type,E-mail 1 - Value
Zoë,eve@example.com,* Home,ann@example.org ::: bob@example.net\nCy,,,\n""",
    "two columns.csv": """Nom;Courriel;Courriel 2
Zoë;Ann <ann@example.org>;\nBob;;bob@example.net\n""",
    "no header.csv": "Zoë,ann@example.org,see eve@example.com\nBob,bob@example.net,\n",
    "list.txt": "ann@example.org\nbob@example.net\nann@example.org\n",
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", BOOKS)
def test_only_the_contacts_own_addresses_are_read(name, encoding, tmp_path):
    (tmp_path / name).write_bytes(BOOKS[name].encode(encoding))
    assert read_addresses(tmp_path / name) == BOTH


def test_a_book_without_addresses_is_an_error(tmp_path):
    (tmp_path / "phones.csv").write_text("Name,Phone\nAnn,555 0100\n")
    with pytest.raises(InputError, match="has no email addresses"):
        read_addresses(tmp_path / "phones.csv")
