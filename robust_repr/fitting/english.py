"""English spellings that stand for another word by custom, not by a slip."""

# Not those that are also everyday words without the apostrophe: its, were, well, ill, hell, shed.
_CONTRACTIONS = """
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't
    needn't shan't shouldn't wasn't weren't won't wouldn't n't
    i'm i've you're you've you'll you'd we've they're they've they'll they'd he's she's it'll
    that's that'll there's here's what's who's where's how's could've should've would've
"""
_CHAT = {
    "u": "you", "ur": "your", "r": "are", "pls": "please", "plz": "please", "thx": "thanks",
    "thanx": "thanks", "thnx": "thanks", "luv": "love", "ppl": "people", "bcoz": "because",
    "bcuz": "because", "becuz": "because", "cuz": "because", "coz": "because", "wat": "what",
    "wut": "what", "wen": "when", "abt": "about", "gud": "good", "wud": "would", "shud": "should",
    "rly": "really", "sry": "sorry", "tmrw": "tomorrow", "alot": "a lot", "gr8": "great",
    "h8": "hate", "l8": "late", "l8r": "later", "m8": "mate", "w8": "wait", "b4": "before",
    "2day": "today", "2nite": "tonight", "2moro": "tomorrow", "4ever": "forever",
    "any1": "anyone", "some1": "someone", "every1": "everyone",
}  # fmt: skip

ALIASES = {word.replace("'", ""): word for word in _CONTRACTIONS.split()} | _CHAT
