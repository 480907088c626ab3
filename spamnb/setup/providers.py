"""The IMAP servers of the large providers, and what each wants. Nothing is looked up or guessed."""

from dataclasses import dataclass

from spamnb.mail.sources.imap.url import PORT, STARTTLS_PORT, ImapUrl

BRIDGE_PORT = 1143  # Proton Mail Bridge's

_APP_PASSWORD = "needs an app password, not your usual one"
_ALLOW_IMAP = "needs IMAP to be turned on in its web settings"


@dataclass(frozen=True)
class Provider:
    name: str
    domains: str  # separated by spaces
    host: str  # empty if it has no IMAP
    note: str = ""  # follows its name in a sentence
    port: int = PORT
    takes_local_part: bool = False  # as the user's name, and not the whole address
    needs_token: bool = False

    def account(self, address: str) -> ImapUrl:
        local, _, domain = address.rpartition("@")
        is_short = self.takes_local_part and domain.lower() in self.domains.split()
        starttls = self.port in (STARTTLS_PORT, BRIDGE_PORT)
        return ImapUrl(local if is_short else address, self.host, self.port, starttls=starttls)


PROVIDERS = (
    Provider(
        "Gmail",
        "gmail.com googlemail.com",
        "imap.gmail.com",
        f"{_APP_PASSWORD}: turn on 2-Step Verification, then see myaccount.google.com/apppasswords",
    ),
    Provider(
        "Outlook",
        "outlook.com outlook.de outlook.fr hotmail.com hotmail.co.uk hotmail.de hotmail.es "
        "hotmail.fr hotmail.it live.com live.co.uk live.de live.fr msn.com",
        "outlook.office365.com",
        "takes no password, only an OAuth token, from a program such as oama or mutt_oauth2.py",
        needs_token=True,
    ),
    Provider(
        "iCloud",
        "icloud.com me.com mac.com",
        "imap.mail.me.com",
        f"{_APP_PASSWORD}: see App-Specific Passwords at account.apple.com",
        takes_local_part=True,
    ),
    Provider(
        "Yahoo",
        "yahoo.com yahoo.co.uk yahoo.com.au yahoo.com.br yahoo.de yahoo.es yahoo.fr yahoo.it "
        "ymail.com rocketmail.com",
        "imap.mail.yahoo.com",
        f"{_APP_PASSWORD}: see Account Security in its settings",
    ),
    Provider("AOL", "aol.com", "imap.aol.com", f"{_APP_PASSWORD}: see Account Security"),
    Provider(
        "Fastmail",
        "fastmail.com fastmail.fm",
        "imap.fastmail.com",
        f"{_APP_PASSWORD}: see Privacy & Security in its settings",
    ),
    Provider(
        "Proton",
        "proton.me protonmail.com protonmail.ch pm.me",
        "127.0.0.1",
        "needs Proton Mail Bridge to be running here, the password that Bridge shows, and the "
        'cert.pem from its "Export TLS certificates"',
        BRIDGE_PORT,
    ),
    Provider("GMX", "gmx.net gmx.de gmx.at gmx.ch", "imap.gmx.net", _ALLOW_IMAP),
    Provider("GMX.com", "gmx.com", "imap.gmx.com", _ALLOW_IMAP),
    Provider("WEB.DE", "web.de", "imap.web.de", _ALLOW_IMAP, takes_local_part=True),
    Provider("Zoho", "zoho.com zohomail.com", "imap.zoho.com", _ALLOW_IMAP),
    Provider("Zoho.eu", "zohomail.eu", "imap.zoho.eu", _ALLOW_IMAP),
    Provider("mailbox.org", "mailbox.org", "imap.mailbox.org"),
    Provider("Posteo", "posteo.de posteo.net posteo.eu", "posteo.de", port=STARTTLS_PORT),
    Provider("Yandex", "yandex.ru yandex.com", "imap.yandex.com", _APP_PASSWORD),
    Provider("Mail.ru", "mail.ru inbox.ru bk.ru list.ru", "imap.mail.ru", _APP_PASSWORD),
    Provider("QQ", "qq.com", "imap.qq.com", f"{_ALLOW_IMAP}, and its authorisation code"),
    Provider("163", "163.com", "imap.163.com", f"{_ALLOW_IMAP}, and its authorisation code"),
    Provider("Tuta", "tuta.com tuta.io tutanota.com tutanota.de tutamail.com", ""),
    Provider("HEY", "hey.com", ""),
)


def by_address(address: str) -> Provider | None:
    domain = address.rpartition("@")[2].lower()
    return next((each for each in PROVIDERS if domain in each.domains.split()), None)


def by_name(name: str) -> Provider | None:
    return next((each for each in PROVIDERS if each.name.lower() == name.lower()), None)


def by_server(url: ImapUrl) -> Provider | None:
    return next((each for each in PROVIDERS if each.account("").server == url.server), None)
