"""Plain texts and records, as the content of a stored model."""

from spamnb.bayes.rows import Rows
from spamnb.store.content import Content
from spamnb.store.settings import Settings
from spamnb.text.documents import TextExcerpt, features_of_texts


class TextContent(Content):
    defaults = Settings(kind="text", classes="[]", table_bits=21, max_size=10**9)

    def parse(self, excerpt: bytes) -> TextExcerpt:
        return TextExcerpt.from_bytes(excerpt)

    def features(self, excerpts: list[bytes], settings: Settings) -> Rows:
        return features_of_texts([*map(self.parse, excerpts)])
