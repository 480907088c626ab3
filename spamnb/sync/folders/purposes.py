"""What a folder is for, by its special-use attribute (RFC 6154) or its usual names."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

# "own" is any other folder of mail, and "suspect" is one whose name suggests spam. A "view" shows
# mail that is in other folders, and "archive view" is one like Gmail's All Mail. "other" holds no
# mail.
Purpose = Literal[
    "inbox", "own", "junk", "suspect", "sent", "trash", "drafts", "archive view", "view", "other"
]

# As the large providers and mail programs name them, in lower case and without punctuation.
_NAMES: dict[Purpose, str] = {
    "inbox": "inbox|posteingang|boîte de réception|bandeja de entrada|caixa de entrada"
    "|posta in arrivo|postvak in|inkorg|входящие|收件箱|受信トレイ",
    "junk": "junk|junk email|junk e mail|junk mail|spam|bulk|bulk mail|spamverdacht|werbung spam"
    "|unerwünscht|courrier indésirable|indésirables|pourriel|correo no deseado|no deseado"
    "|lixo eletrônico|lixo eletrónico|e mail de lixo|posta indesiderata|indesiderata"
    "|ongewenste e mail|ongewenst|skräppost|uønsket e post|uønsket mail|roskaposti"
    "|wiadomości śmieci|nevyžádaná pošta|levélszemét|gereksiz|önemsiz e posta|istenmeyen"
    "|спам|нежелательная почта|ανεπιθύμητα|迷惑メール|垃圾邮件|垃圾郵件"
    "|스팸메일함|정크 메일|스팸함",
    "sent": "sent|sent items|sent mail|sent messages|gesendet|gesendete elemente|gesendete objekte"
    "|envoyés|éléments envoyés|messages envoyés|enviados|enviadas|elementos enviados"
    "|itens enviados|e mails enviados|inviata|inviati|posta inviata|verzonden|verzonden items"
    "|skickat|skickade objekt|sendt|sendt post|lähetetyt|wysłane|elementy wysłane|odeslaná pošta"
    "|gönderilmiş öğeler|отправленные|送信済み|送信済みメール|送信済みアイテム"
    "|已发送|已发送邮件|보낸편지함",
    "trash": "trash|bin|deleted|deleted items|deleted messages|papierkorb|gelöscht"
    "|gelöschte elemente|gelöschte objekte|corbeille|éléments supprimés|papelera"
    "|elementos eliminados|lixeira|lixo|itens excluídos|itens eliminados|cestino|posta eliminata"
    "|prullenbak|verwijderde items|papperskorg|papperskorgen|borttaget|papirkurv|slettet post"
    "|roskakori|kosz|elementy usunięte|koš|odstraněná pošta|çöp kutusu|silinmiş öğeler|корзина"
    "|удаленные|ゴミ箱|ごみ箱|削除済みアイテム|已删除|已删除邮件|垃圾桶|휴지통"
    "|지운 편지함|刪除的郵件|kuka|törölt elemek|lomtár|κάδος|κάδος απορριμμάτων|διαγραμμένα"
    "|slettet|slettede elementer|borttagna objekt|poistetut|prullenmand|eliminados|cestinati"
    "|удалённые|кошик|coș de gunoi|mülleimer|poubelle|wastebasket|recycle bin|rubbish|garbage",
    "drafts": "draft|drafts|templates|outbox|unsent messages|scheduled|entwürfe"
    "|vorlagen|postausgang|brouillons|boîte d envoi|borradores|bandeja de salida|rascunhos"
    "|caixa de saída|bozze"
    "|posta in uscita|concepten|postvak uit|utkast|kladder|luonnokset|wersje robocze|koncepty"
    "|taslaklar|черновики|下書き|草稿|草稿箱|임시보관함",
    "archive view": "all mail",
    "view": "starred|important",
    "other": "calendar|contacts|journal|notes|tasks|conversation history|sync issues"
    "|rss feeds|chats",
}
_BY_ATTRIBUTE: dict[str, Purpose] = {name: name for name in ("junk", "sent", "trash", "drafts")}
_BY_ATTRIBUTE |= {"all": "archive view", "flagged": "view", "important": "view"}
_RECOGNISED_AT_ANY_DEPTH = (
    "sent",
    "trash",
    "drafts",
)  # but "Research/Spam" may be a folder about spam
_SUSPECT_WORDS = {"spam", "junk", "phishing", "scam", "scams", "quarantine"}
_NEGATIONS = {"not", "no", "non", "free", "kein", "nicht", "pas", "geen", "niet"}  # "Not spam"
_BULK = ("bulk", "bulk mail")  # Junk at some providers, and a name for newsletters at others
_CONTAINERS = ("gmail", "google mail", "local folders")  # what is in these is at the top level
_PURPOSE_OF_NAME = {name: purpose for purpose, names in _NAMES.items() for name in names.split("|")}


class FolderInfo(NamedTuple):
    source: str
    path: tuple[str, ...]  # its name, level by level
    attributes: frozenset[str] = frozenset()


def purposes_of(folders: Sequence[FolderInfo]) -> dict[str, Purpose]:
    """By source. A subfolder of Junk, Sent or Trash has its parent's purpose."""
    roots = {
        each.path[:-1]
        for each in folders
        if each.path and _purpose_of_name(each.path[-1]) == "inbox"
    }
    flagged = {
        each.path: purpose
        for each in folders
        for attribute, purpose in _BY_ATTRIBUTE.items()
        if attribute in each.attributes
    }

    def purpose_of(path: tuple[str, ...]) -> Purpose:
        for depth, name in enumerate(path):
            parent, purpose = path[:depth], _purpose_of_name(name)
            is_top = (
                not parent or parent in roots or _normalised(parent[-1]) in (*_CONTAINERS, "inbox")
            )
            if special := flagged.get(path[: depth + 1]):
                return special
            if purpose == "inbox" and depth + 1 < len(path):
                continue
            if purpose and (is_top or purpose in _RECOGNISED_AT_ANY_DEPTH):
                return purpose
        if path and path[0] == "Labels":  # Proton Bridge shows each label as a view
            return "view"
        words = set(_normalised(" ".join(path)).split())
        return "suspect" if words & _SUSPECT_WORDS and not words & _NEGATIONS else "own"

    # Of two junk folders, spam is filed in the first, so the one that the server flags leads.
    folders = sorted(folders, key=lambda each: "junk" not in each.attributes)
    purposes = {each.source: purpose_of(each.path) for each in folders}
    junk = [each for each in folders if purposes[each.source] == "junk"]
    bulk = [
        each
        for each in junk
        if "junk" not in each.attributes and any(_normalised(name) in _BULK for name in each.path)
    ]
    if len(bulk) < len(junk):
        purposes.update((each.source, "suspect") for each in bulk)
    return purposes


def is_inbox_name(name: str) -> bool:
    return _purpose_of_name(name) == "inbox"


def _purpose_of_name(name: str) -> Purpose | None:
    return _PURPOSE_OF_NAME.get(_normalised(name))


def _normalised(name: str) -> str:
    """Thunderbird adds a number to the name of a folder that it has made again: Junk-1."""
    name = re.sub(r"-\d$", "", unicodedata.normalize("NFC", name).lower())
    return " ".join(re.findall(r"\w+", name))
