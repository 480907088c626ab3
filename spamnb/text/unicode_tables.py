"""Two of Unicode's tables that `unicodedata` lacks. corpora/unicode_tables.py writes this file.

Derived from Unicode 15.0: the Default_Ignorable_Code_Point property, and those confusables
of UTS #39 that pass for one ASCII character. Copyright © Unicode, Inc., under the terms at
https://www.unicode.org/license.txt.
"""

# fmt: off
IGNORABLE = (
    range(0x00AD, 0x00AE),
    range(0x034F, 0x0350),
    range(0x061C, 0x061D),
    range(0x115F, 0x1161),
    range(0x17B4, 0x17B6),
    range(0x180B, 0x1810),
    range(0x200B, 0x2010),
    range(0x202A, 0x202F),
    range(0x2060, 0x2070),
    range(0x3164, 0x3165),
    range(0xFE00, 0xFE10),
    range(0xFEFF, 0xFF00),
    range(0xFFA0, 0xFFA1),
    range(0xFFF0, 0xFFF9),
    range(0x1BCA0, 0x1BCA4),
    range(0x1D173, 0x1D17B),
    range(0xE0000, 0xE1000),
)

LOOK_ALIKES = {
    '"': '\u02f6\u05f4\u1cd3\u201c\u201d\u201f\u3003',
    "'": '\u02f4\u055a\u055d\u05f3\u2018\u2019\u201b\u2032'
         '\u2035',
    '(': '\u2768\u2772\u3014\ufd3e',
    ')': '\u2769\u2773\u3015\ufd3f',
    '*': '\u066d\u204e\u2217',
    '+': '\u16ed\u2795',
    ',': '\u060d\u066b\u201a',
    '-': '\u02d7\u06d4\u2010\u2012\u2013\u2043\u2212\u2796',
    '.': '\u0701\u0702\ua60e\U00010a50',
    '/': '\u1735\u2041\u2044\u2215\u2571\u27cb\u29f8\u31d3'
         '\U0001d23a',
    ':': '\u02f8\u0589\u05c3\u0703\u0704\u16ec\u1803\u1809'
         '\u205a\u2236\ua789',
    '<': '\u02c2\u2039\u276e\U0001d236',
    '=': '\u1400\u2e40\u30a0\ua4ff',
    '>': '\u02c3\u203a\u276f\U0001d237',
    '?': '\ua6eb',
    'A': '\u0391\u0410\u13aa\u15c5\ua4ee\U000102a0\U00016f40\U0001f150'
         '\U0001f170',
    'B': '\u0392\u0412\u13f4\u15f7\ua4d0\ua7b4\U00010282\U000102a1'
         '\U00010301\U0001f151\U0001f171',
    'C': '\u0421\u13df\u2ca4\ua4da\U000102a2\U00010302\U00010415\U0001051c'
         '\U000118e9\U0001f152\U0001f172',
    'D': '\u13a0\u15de\u15ea\ua4d3\U0001f153\U0001f173',
    'E': '\u0395\u0415\u13ac\u2d39\ua4f0\U00010286\U000118a6\U000118ae'
         '\U0001f154\U0001f174',
    'F': '\u03dc\u15b4\ua4dd\ua798\U00010287\U000102a5\U00010525\U000118a2'
         '\U000118c2\U0001f155\U0001f175',
    'G': '\u050c\u13c0\u13f3\ua4d6\U0001f156\U0001f176',
    'H': '\u0397\u041d\u13bb\u157c\u2c8e\ua4e7\U000102cf\U0001f157'
         '\U0001f177',
    'I': '\u0196\u0399\u0406\u04c0\u2c92\ua7ae\U0001f158\U0001f178',
    'J': '\u037f\u0408\u13ab\u148d\ua4d9\ua7b2\U0001f159\U0001f179',
    'K': '\u039a\u041a\u13e6\u16d5\u2c94\ua4d7\U00010518\U0001f15a'
         '\U0001f17a',
    'L': '\u13de\u14aa\u2cd0\ua4e1\U0001041b\U00010526\U000118a3\U000118b2'
         '\U00016f16\U0001f15b\U0001f17b',
    'M': '\u039c\u03fa\u041c\u13b7\u15f0\u16d6\u2c98\ua4df'
         '\U000102b0\U00010311\U0001f15c\U0001f17c',
    'N': '\u039d\u2c9a\ua4e0\U00010513\U0001f15d\U0001f17d',
    'O': '\u039f\u041e\u0555\u07c0\u09e6\u0b20\u0b66\u12d0'
         '\u2c9e\u2d54\ua4f3\U00010292\U000102ab\U00010404\U000104c2\U00010516'
         '\U000114d0\U000118b5\U000118e0\U0001f15e\U0001f17e',
    'P': '\u03a1\u0420\u13e2\u146d\u2ca2\ua4d1\U00010295\U0001f15f'
         '\U0001f17f',
    'Q': '\u2d55\U0001f160\U0001f180',
    'R': '\u01a6\u13a1\u13d2\u1587\ua4e3\U000104b4\U00016f35\U0001f161'
         '\U0001f181',
    'S': '\u0405\u054f\u13d5\u13da\ua4e2\U00010296\U00010420\U00016f3a'
         '\U0001f162\U0001f182',
    'T': '\u03a4\u0422\u13a2\u2ca6\ua4d4\U00010297\U000102b1\U00010315'
         '\U000118bc\U00016f0a\U0001f163\U0001f183',
    'U': '\u054d\u1200\u144c\ua4f4\U000104ce\U000118b8\U00016f42\U0001f164'
         '\U0001f184',
    'V': '\u0474\u0667\u06f7\u13d9\u142f\u2d38\ua4e6\ua6df'
         '\U0001051d\U000118a0\U00016f08\U0001f165\U0001f185',
    'W': '\u051c\u13b3\u13d4\ua4ea\U000118e6\U0001f166\U0001f186',
    'X': '\u03a7\u0425\u16b7\u2cac\u2d5d\ua4eb\ua7b3\U00010290'
         '\U000102b4\U00010317\U00010527\U0001f167\U0001f187',
    'Y': '\u03a5\u0423\u04ae\u13a9\u13bd\u2ca8\ua4ec\U000102b2'
         '\U000118a4\U00016f43\U0001f168\U0001f188',
    'Z': '\u0396\u13c3\ua4dc\U000118a9\U000118e5\U0001f169\U0001f189',
    '\\': '\u2216\u27cd\u29f5\u29f9\u31d4\U0001d20f\U0001d23b',
    '^': '\u02c4',
    'a': '\u0251\u03b1\u0430\u1d00\uab7a',
    'b': '\u0184\u0299\u042c\u0432\u13cf\u13fc\u1472\u15af',
    'c': '\u0441\u1d04\u2ca5\uabaf\U0001043d',
    'd': '\u0501\u13e7\u146f\u1d05\ua4d2\uab70',
    'e': '\u0435\u04bd\u1d07\uab32\uab7c',
    'f': '\u0584\u1e9d\ua730\ua799\uab35',
    'g': '\u018d\u0261\u0262\u050d\u0581\u13fb\u1d83\uab90',
    'h': '\u029c\u043d\u04bb\u0570\u13c2\uab8b',
    'i': '\u0131\u0269\u026a\u03b9\u0456\u04cf\u13a5\ua647'
         '\uab75\U000118c3',
    'j': '\u03f3\u0458\u1d0a\uab7b',
    'k': '\u1d0b',
    'l': '\u01c0\u029f\u05d5\u05df\u0627\u0661\u06f1\u07ca'
         '\u16c1\u2cd1\u2d4f\ua4f2\uabae\U0001028a\U00010309\U00010443'
         '\U00016f28',
    'm': '\u1d0d\U00011700\U000118e3',
    'n': '\u0274\u0578\u057c',
    'o': '\u03bf\u03c3\u043e\u0585\u05e1\u0647\u0665\u06be'
         '\u06c1\u06d5\u06f5\u0966\u0a66\u0ae6\u0be6\u0c66'
         '\u0ce6\u0d20\u0d66\u0e50\u0ed0\u101d\u1040\u10ff'
         '\u1d0f\u1d11\u2c9f\uab3d\U0001042c\U000104ea\U000118c8\U000118d7',
    'p': '\u03c1\u0440\u1d18\u1d29\u2ca3\uabb2',
    'q': '\u051b\u0563\u0566\ua7af',
    'r': '\u0280\u0433\u1d26\u2c85\uab47\uab48\uab71\uab81'
         '\uaba2',
    's': '\u01bd\u0455\ua731\uabaa\U00010448\U000118c1',
    't': '\u03c4\u0442\u1d1b\uab72',
    'u': '\u028b\u03c5\u057d\u1d1c\ua79f\uab4e\uab52\U000104f6'
         '\U000118d8',
    'v': '\u03bd\u0475\u05d8\u1d20\uaba9\U00011706\U000118c0',
    'w': '\u026f\u0461\u051d\u0561\u1d21\uab83\U0001170a\U0001170e'
         '\U0001170f',
    'x': '\u0445\u1541\u157d',
    'y': '\u0263\u028f\u03b3\u0443\u04af\u10e7\u1d8c\u1eff'
         '\uab5a\U000118dc',
    'z': '\u1d22\uab93\U000118c4',
    '{': '\u2774\U0001d114',
    '}': '\u2775',
    '~': '\u2053\u223c',
}
