import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.fitting.lexicon import fit_lexicon
from robust_repr.settings import Settings
from robust_repr.text.lexicon import Lexicon
from robust_repr.text.reader import Reader

NEGATIONS = {"no", "not", "never", "nor", "none", "nothing", "cannot", "neither", "n't"}


def reading(tokenizer, text):
    return " ".join(word.reading for word in tokenizer.read(text))


def corrected(tokenizer, text):
    return tokenizer.reader.corrected([text])[0]


def negates(words):
    return bool(NEGATIONS.intersection(words.split()))


@pytest.mark.parametrize(
    "text",
    [
        "not able", "no table", "can not", "no thing", "may be", "a long way", "per cent",
        "unimpressive", "inconvenient", "unwatchably", "plotless",
        "unbeatable", "wifi", "abide", "koran", "meh", "its", "were", "well",
        "HATEM", "Ms Badu", "Pooran", "Ask Mrs. Hoelzer", "the IM", "u-turn",
        "mp3", "b12", "24/7", "#A1043857", "100k", "50ft", "1st", "xviii", "iphone5", "3 4 5",
        "https://exmaple.com/teh", "www.exmaple.org", "teh@exmaple.com", "@terible", "$100m",
        "goin' travelin' 'nough", "plan B and C are",
        "@bob@host", "5@10", "20 hrs", "RN", "x?a=1&copy=2",
        "great!really", "*great*", "U.S.A.", "2*3", "Don’t", "  good\t\nfilm  ",
    ],
)  # fmt: skip
def test_correct_text_is_left_alone(english, text):
    assert corrected(english, text) == text
    letters = "".join(text.lower().replace("’", "'").split())
    assert reading(english, text).lower().replace(" ", "") == letters
    assert not any(" " in word.written for word in english.read(text))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("wasnt hasnt dont isnt", "was n't has n't do n't is n't"),
        ("did'nt", "did n't"),
        ("do nt", "do n't"),
        ("baaaad loooove sooo", "bad love so"),
        ("terrib1e 1d10t gr8 id*ot $tupid", "terrible idiot great idiot stupid"),
        ("you i d i o t", "you idiot"),
        ("i.d.i.o.t!", "idiot !"),
        ("a g o o d f i l m, it d o e s n't", "a good film , it does n't"),
        ("i n33d", "i need"),
        ("terible becuase recieve goverment", "terrible because receive government"),
        ("neccesary enviorment", "necessary environment"),
        ("pls thx ppl", "please thanks people"),
        ("bc idk tho rn dat fone", "because i do n't know though right now that phone"),
        ("goin frm here to fnd a robin", "going from here to find a robin"),
        ("PLS tell U", "please tell you"),
        ("7h@7 3m@1l 70d@y @l@rm", "that email today alarm"),
        ("w*nderf*l extraordin*ry", "wonderful extraordinary"),
        ("wond erful", "wonderful"),
        ("thefilmwas", "the film was"),
        ("nto good", "not good"),
        ("ｔｅｒｉｂｌｅ", "terrible"),
        ("tеrriblе", "terrible"),  # With Cyrillic letters.
        ("i go\u200bod te\u0301rrible", "i good terrible"),
        ("t3rrrribl3 t3ribl3 t e r i b l e", "terrible terrible terrible"),
        ("Terible. Beutiful", "terrible . beautiful"),
    ],
)
def test_misspelt_and_disguised_words_are_read(english, text, meant):
    assert reading(english, text) == meant


@pytest.mark.parametrize(
    "text",
    [
        "It was sown", "interminably", "they colonise it", "unmeritorious", "20 mln dlrs",
        "US$13 million", "a CT scan", "a re-election", "five of ten", "Dan E. Smith",
    ],
)  # fmt: skip
def test_rare_words_abbreviations_and_their_neighbours_are_left_alone(english, text):
    assert corrected(english, text) == text
    assert corrected(english, f"terible flim , {text}") == f"terrible film , {text}"


def test_digits_in_a_capitalised_word_do_not_make_it_a_name(english):
    assert reading(english, "so W4tch Th353 1ll3g4l") == "so watch these illegal"


def test_an_abbreviation_stays_in_a_clean_text_but_a_typo_does_not(build):
    tokenizer = build(["top up at the atm", "how do i top up"] * 30)
    assert corrected(tokenizer, "the otp never came") == "the otp never came"
    assert corrected(tokenizer, "my upi is down") == "my upi is down"
    assert corrected(tokenizer, "wrong amt taken") == "wrong amount taken"
    assert corrected(tokenizer, "teh code never came") == "the code never came"
    assert corrected(tokenizer, "hwo do i otp up") == "how do i top up"


def test_a_stored_lexicon_gains_no_new_corrections(english):
    config = english.reader.lexicon.to_config()
    for switch in ("reads_dropped_vowels", "reads_inner_at", "reads_bare_entities"):
        del config[switch]
    text = "frm 7h@7 &amp"
    assert Reader(Lexicon.from_config(config)).corrected([text]) == [text]


def test_a_new_word_can_be_stretched(english):
    assert reading(english, "zorblaaaaxian") == "zorblaxian"


def test_a_noisy_text_is_mended_more_boldly(english):
    careful = "the film that we saw at the end of a long day was good and it would"
    assert reading(english, f"{careful} 533m so").endswith("533m so")
    assert reading(english, "th15 f1lm w0uld 533m 50 b4d") == "this film would seem 50 bad"


def test_a_word_without_its_apostrophe_is_not_half_of_a_hashtag(build):
    tokenizer = build(["we like it #justdont", "#justdont do it"])
    assert reading(tokenizer, "just dont") == "just do n't"


def test_the_example_of_the_docs(english):
    assert reading(english, "It isnt beutiful, you 1d10t") == "it is n't beautiful , you idiot"


def test_a_word_with_no_reading_comes_back_as_written(english):
    assert reading(english, "The Zxqvrtk") == "the Zxqvrtk"


def test_mending_keeps_case_punctuation_and_spacing(english):
    text = "Terible,  it isnt (BEUTIFUL)…\nwond  erful, you i d  i o t!"
    assert corrected(english, text) == "Terrible,  it isn't (BEAUTIFUL)…\nwonderful, you idiot!"


def test_words_are_placed_in_the_original_text(english):
    found = english.read(" It  isnt wond\terful, ｂａｄ…")
    assert [(word.written, word.reading) for word in found] == [
        ("It", "it"), ("is", "is"), ("nt", "n't"), ("wond\terful", "wonderful"), (",", ","),
        ("ｂａｄ", "bad"), ("…", "..."),
    ]  # fmt: skip


def test_neighbours_settle_a_tie(build):
    filler = ["we saw that it was there and then went home again"] * 20
    tokenizer = build(["my credit card", "a shopping cart"] * 10 + filler)
    assert reading(tokenizer, "credit carf") == "credit card"
    assert reading(tokenizer, "shopping carf") == "shopping cart"


def test_a_misspelling_in_training_stays_one_but_a_term_becomes_known(build):
    texts = ["my payment was declined"] * 5 + ["my paymnet failed", "use paymo", "paymo is down"]
    tokenizer = build([*texts, "the zorblaxian fee"])
    assert "paymnet" not in tokenizer.words
    assert {"paymo", "zorblaxian"} <= set(tokenizer.words[: tokenizer.trained])
    assert reading(tokenizer, "paymnet paymo zorblaxain") == "payment paymo zorblaxian"


def test_each_switch_turns_its_part_off(build):
    assert reading(build(recover_words=False), "terible ｇｏｏｄ b a d") == "terible good b a d"
    assert reading(build(fold_unicode=False), "terible ｇｏｏｄ") == "terrible ｇｏｏｄ"


LANGUAGES = {
    "hi": ("यह फिल्म बहुत शानदार है और मैं इसे फिर से देखना चाहता हूँ", {"शानदर": "शानदार"}),
    "bn": ("এই ছবি খুব অসাধারণ এবং আমি এটা আবার দেখতে চাই", {"অসধারণ": "অসাধারণ"}),
    "tr": (
        "bu film çok iyi ama kapı kırık ve hava kötü",
        {"KIRIK": "kırık", "İyi": "iyi", "kotu": "kötü"},
    ),
    "de": (
        "der Film ist großartig und das Essen war nicht mehr als mäßig",
        {"MÄSSIG": "mäßig", "grossartig": "großartig", "F1lm": "film"},
    ),
    "fr": (
        "je suis très déçu par le film dont vous avez parlé",
        {"decu": "déçu", "dé\u200cçu": "déçu", "dont": "dont"},
    ),
    "ar": ("هذا الفيلم جميل جدا من كل ما في السينما", {"جَمِيل": "جميل"}),
    "vi": ("tôi rất khỏe và không có gì để nói", {"khoẻ": "khỏe"}),
    "ru": ("это очень хорошо и я не знаю что сказать", {"xopoшo": "хорошо"}),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_other_languages_are_detected_and_read(build, language):
    sentence, meant = LANGUAGES[language]
    tokenizer = build([sentence] * 3)
    assert tokenizer.reader.lexicon.languages == [language]
    assert {written: reading(tokenizer, written) for written in meant} == meant


def test_a_capital_does_not_make_a_german_noun_a_name(build):
    assert corrected(build([LANGUAGES["de"][0]] * 3), "die Regeirung") == "die Regierung"


def test_an_unlisted_form_is_not_mended_to_a_listed_one(build):
    tokenizer = build([LANGUAGES["tr"][0]] * 3)
    assert corrected(tokenizer, "beyannamesini") == "beyannamesini"


SCRIPTS = {
    "Latin": "naïve señor", "Cyrillic": "хороший фильм", "Greek": "καλός κόσμος",
    "Armenian": "լավ ֆիլմ", "Georgian": "კარგი ფილმი", "Hebrew": "סרט טוב", "Arabic": "فيلم جميل",
    "Devanagari": "अच्छी फिल्म", "Bengali": "ভালো ছবি", "Tamil": "நல்ல படம்",
    "Ethiopic": "ጥሩ ፊልም", "Hangul": "좋은 영화", "Han": "好 电 影", "Thai": "ดี ม า ก",
}  # fmt: skip
WORDS = " ".join(SCRIPTS.values()).split()


@pytest.fixture(scope="module")
def many_scripts(build):
    return build([*SCRIPTS.values(), *["the film was good and so was the cast"] * 4] * 2)


@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_known_words_survive_in_every_script(many_scripts, words):
    codes = many_scripts.encode([" ".join(words)])[0]
    assert [many_scripts.words[code] for code in codes] == words


def test_a_lexicon_needs_no_vectors_and_can_be_stored():
    settings = Settings(readings=True, recover_words=True)
    lexicon = fit_lexicon(["the zorblaxian fee", "is it zorblaxian"], settings).lexicon
    stored = Reader(Lexicon.from_config(json.loads(json.dumps(lexicon.to_config()))))
    for copy in (stored, pickle.loads(pickle.dumps(stored))):
        assert copy.corrected(["Teh zorblaxain fee"]) == ["The zorblaxian fee"]
    with pytest.raises(ValueError, match="newer"):
        Lexicon.from_config({**lexicon.to_config(), "version": 3})


@pytest.mark.parametrize(
    ("arrived", "plain"),
    [
        ("it isn&#39;t good &amp; it&rsquo;s dull", "it isn't good & it's dull"),
        ("it isn&#39t good &amp dull", "it isn't good & dull"),
        ("it isn&amp;#39;t good", "it isn't good"),
        ("it isnâ€™t a good cafÃ©", "it isn’t a good café"),
        ('<p><span style="color:red">a bad</span> film</p><br/>', "a bad film"),
        ("good<br>film<!-- note -->", "good film"),
        ("#WontWatchAgain", "#wont watch again"),
        ("good :) bad :-(", "good 🙂 bad 🙁"),
        ("$3nd it to me", "send it to me"),
    ],
)
def test_text_as_it_arrives_is_read_as_the_plain_text(english, arrived, plain):
    assert reading(english, arrived).strip("# ") == reading(english, plain).strip("# ")
    assert all(arrived[word.start : word.end] == word.written for word in english.read(arrived))


def test_what_only_looks_like_markup_stays(english):
    assert reading(english, "a < b and c > d") == "a < b and c > d"
    assert reading(english, "love it <3 so much").endswith("so much")
    [word] = [word for word in english.read("<b>so</b> <i>good</i>") if word.reading == "good"]
    assert (word.start, word.end) == (13, 17)


def test_a_stored_lexicon_without_the_switch_keeps_its_habits(english):
    config = english.reader.lexicon.to_config()
    del config["reads_markup"], config["spares_jargon"]
    words = Reader(Lexicon.from_config(config)).read("<b>good")
    assert [word.reading for word in words] == ["<", "b", ">", "good"]


@pytest.mark.parametrize("word", ["atraumatic", "ozempic", "kubectl", "afebrile", "nonlinearly"])
def test_jargon_in_a_well_spelt_text_is_left_alone(english, word):
    text = f"we were told that {word} was the word for it"
    assert corrected(english, text) == text


def test_another_language_is_not_corrected_into_english(english):
    assert corrected(english, "perdí mi tarjeta") == "perdí mi tarjeta"


@pytest.mark.parametrize(
    "text",
    [
        "Јуче сам купио нову књигу и читао сам је целу ноћ јер је прича била веома занимљива",
        "Учора я набыў новую кнігу і чытаў яе ўсю ноч бо гісторыя была вельмі цікавая",
        "Eile ostsin uue raamatu ja lugesin seda terve öö sest lugu oli väga huvitav",
    ],
    ids=["Serbian", "Belarusian", "Estonian"],
)
def test_a_neighbouring_languages_list_corrects_nothing(build, text):
    words = text.split()
    tokenizer = build([" ".join(words[:10])] * 3)
    assert corrected(tokenizer, text) == text


def test_neighbours_of_a_negation_do_not_become_one(english):
    words = ["now", "note", "nod", "knot", "nut", "want", "went", "ever", "lever", "noun"]
    words += ["nine", "done", "north", "either", "noting", "canon", "dent", "cent", "font"]
    texts = [f"I said {word} there" for word in words]
    texts += [f"teh {word} wsa terible" for word in words]
    assert [text for text in texts if negates(reading(english, text))] == []


def test_a_negation_survives_noisy_neighbours(english):
    words = ["no", "not", "never", "nor", "none", "nothing", "cannot", "dont", "isnt", "nooot"]
    texts = [f"teh flim {word} realy wroks" for word in words]
    assert [text for text in texts if not negates(reading(english, text))] == []
