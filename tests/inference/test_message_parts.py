import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.inference.message_parts import Kind, parts_of

REQUEST = "My parcel never came."


def of_kind(text, kind):
    return [text[part.start : part.end] for part in parts_of(text) if part.kind is kind]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "message",
    [
        "Hello team,\n\n{}\n\nKind regards,\nAda Obi\nHead of Sales\n+1 555 010 2233",
        "Hi Jo, {} Many thanks, and best wishes!",
        "Hey Jo,\nGreat to hear from you!\n{}\nHave a fantastic rest of your day :)",
        "{} I would be very grateful for your assistance.\nWith gratitude,\nAda",
        "{}\nPlease do not hesitate to contact me if you have any questions.",
        "Jo,\nI hope you are well.\n{}\n\nSent from my iPhone",
        "{}\n\nAda Obi\nObi Tiles Ltd\n4 Mill Lane",
        "{}\n--\nada@obi.example",
        "{}\n\nThis message is confidential. Delete it if you got it by mistake.",
        "{}\n\nOn Tue, 3 May 2022 at 10:01, Shop <a@b.example> wrote:\n> We sent it.\n> Enjoy.",
        "On 3 May 2022, Shop wrote:\n> Did it arrive?\n\n{}",
        "{}\n\n-----Original Message-----\nFrom: Shop\n\nWe have sent it. Enjoy.",
        "{}\n\nFrom: Shop\nSent: Monday\nTo: Ada\nSubject: Order\n\nWe have sent it.",
        "{}\n\nAda Obi\n03/04/2001 09:15 AM\nTo: Shop\ncc:\nSubject: Order\n\nI want four tiles.",
        "{}\n\nAm 3. Mai schrieb Laden:\n> Ist es angekommen?",
        "From: Ada\nTo: Shop\nDate: Monday\n\n{}",
    ],
)
def test_only_the_request_is_the_body(message, line_end):
    text = message.format(REQUEST).replace("\n", line_end)
    assert of_kind(text, Kind.BODY) == [REQUEST]


@pytest.mark.parametrize(
    "text",
    [
        "I hope you can refund it.",
        "Let me know if you take cheques.",
        "Refund please, thanks",
        "Please call me back today, thanks",
        "Thank you for the great service",
        "Best film of the year",
        "Thanks to you I missed my train.",
        "I need a ticket\nFrom: Leeds\nTo: York",
        "I wrote:\nthe tiles are cracked",
        "It was sent from my savings account.",
        "WHERE IS MY PARCEL\nI PAID FOR IT",
    ],
)
def test_a_request_that_resembles_a_stock_phrase_is_all_body(text):
    assert {part.kind for part in parts_of(text)} == {Kind.BODY}


def test_a_wrapped_line_stays_one_sentence_and_a_postscript_is_not_a_signature():
    text = (
        "I would like to know why my\nparcel is late. Dr. Obi agrees.\nThanks\nAda\nPS is it lost?"
    )
    body = ["I would like to know why my\nparcel is late.", "Dr. Obi agrees."]
    assert of_kind(text, Kind.BODY) == body
    assert of_kind(text, Kind.AFTERTHOUGHT) == ["PS is it lost?"]


PIECES = ["\n", "\r\n", " ", ". ", "Hi, ", "Thanks", "> ", "--", "From: a", "To: b", "word", "。"]


@given(st.lists(st.sampled_from([*PIECES, "A B", " wrote:", "--Original Message--"])).map("".join))
def test_the_parts_are_in_order_and_hold_every_character_but_spaces(text):
    parts = parts_of(text)
    assert all(a.end <= b.start for a, b in zip(parts, parts[1:], strict=False))
    assert "".join("".join(text[p.start : p.end] for p in parts).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "is_several"),
    [
        ("a long film , and thanks to its cast a fine one .", False),
        ("It broke. Send another", True),
        (" Hello team, it broke", True),
        ("it broke On 3 May 2022, Ada Obi wrote: sorry", True),
        ("it broke -----Original Message----- sorry", True),
    ],
)
def test_one_line_may_have_several_parts(text, is_several):
    assert (len(parts_of(text)) > 1) == is_several
