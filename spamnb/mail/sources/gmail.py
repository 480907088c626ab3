"""The labels in X-Gmail-Labels, which Google Takeout writes in the user's language."""

import re
import unicodedata
from functools import lru_cache

from spamnb.mail.decoding import from_encoded_words

# Any known name makes a language count as known, so add none without its name for Spam.
_NAMES = {
    "spam": """spam, junk, junk e-mail, junk email, junk mail,
        спам, roskaposti, skräppost, søppelpost, correu brossa, ανεπιθύμητα, thư rác,
        迷惑メール, 垃圾邮件, 垃圾郵件, 스팸함, 스팸""",
    "trash": """trash, bin, deleted items, deleted messages,
        papierkorb, corbeille, papelera, cestino, lixeira, lixo, prullenbak,
        kosz, koš, kôš, kuka, çöp kutusu, papirkurv, корзина, кошик, roskakori, papperskorgen,
        papperskorg, paperera, κάδος απορριμμάτων, thùng rác, ゴミ箱, 已删除邮件, 垃圾桶, 휴지통""",
    "sent": """sent, sent items, sent messages,
        gesendet, messages envoyés, enviados, enviado, posta inviata, inviati,
        e-mails enviados, verzonden, wysłane, odesláno, odeslané, odoslané, elküldött,
        gönderilmiş postalar, sendt, отправленные, надіслані, lähetetyt, lähetetyt viestit, skickat,
        enviats, απεσταλμένα, đã gửi, 送信済み, 送信済みメール, 已发邮件, 已发送, 寄件備份,
        보낸편지함""",
    "draft": """draft, drafts, entwürfe, entwurf, brouillons, brouillon, borradores, borrador,
        bozze, rascunhos, concepten, wersje robocze, koncepty, piszkozatok, taslaklar, kladder,
        черновики, чернетки, luonnokset, utkast, esborranys, πρόχειρα, thư nháp, 下書き, 草稿,
        임시보관함""",
    "chat": "chat, chats, czat, чат, чаты, чати, チャット, 聊天, 即時通訊, 채팅",
    "unread": """unread, ungelesen, non lus, no leídos, da leggere, não lida, não lidas, ongelezen,
        nieprzeczytane, nepřečtené, neprečítané, olvasatlan, okunmamış, ulæste, uleste, olästa,
        непрочитанные, непрочитані, lukematon, no llegits, 未読, 未读, 未讀, 읽지 않음""",
    "opened": """opened, geöffnet, ouvert, abierto, aperti, aberto, aberta, geopend, otwarte,
        otevřené, открытые, 開封済み, 已打开, 已開啟""",
    "starred": """starred, markiert, favoris, suivis, destacados, speciali, com estrela, met ster,
        помеченные, スター付き, 已加星标, 已加星號, 별표편지함""",
    "inbox": """inbox, posteingang, boîte de réception, recibidos, posta in arrivo,
        caixa de entrada, odebrane, doručené, beérkező levelek, gelen kutusu, indbakke, innboks,
        inkorgen, входящие, вхідні, postilaatikko, safata d'entrada, εισερχόμενα, hộp thư đến,
        受信トレイ, 收件箱, 收件匣, 받은편지함""",
    "archived": "archived, archiviert, messages archivés, archivado",
}
_ENGLISH = {name.strip(): label for label, names in _NAMES.items() for name in names.split(",")}
_LABEL = re.compile(r'(?:"[^"]*+"|[^,])+')  # one that holds a comma is in quotes


@lru_cache(maxsize=256)
def system_labels(field: bytes) -> frozenset[str] | None:
    """Gmail's own labels in this field, in English, or None if its language seems unknown.

    >>> sorted(system_labels(b'=?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb,=22Steuer,Spam=22?='))
    ['opened', 'trash']
    """
    text = unicodedata.normalize("NFKC", from_encoded_words(field).decode(errors="replace"))
    # An IMAP client's own folders become labels such as [Imap]/Trash, or plain Junk.
    names = (
        name.strip().strip('"').removeprefix("[imap]/") for name in _LABEL.findall(text.lower())
    )
    labels = frozenset(_ENGLISH[name] for name in names if name in _ENGLISH)
    return labels if labels or text.isascii() else None
