"""Noises that put a text inside an English e-mail: a signature, a quoted reply or politeness.

The added text is model-written, and its people and firms are invented. None of it is in the
benchmark's messages. For these noises, `alpha` is the share of texts that change.
"""

from collections.abc import Sequence
from random import Random

_PEOPLE = (
    ("Beatriz Lanza", "Procurement Officer", "Oxbow Textiles"),
    ("Neil Farrow", "Head of Operations", "Greyfield Instruments Ltd"),
    ("Hana Sato", "Project Architect", "Mullion Studio"),
    ("Desmond Achebe", "Regional Account Executive", "Varden Medical Supply"),
    ("Orla Finnegan", "Research Librarian", "Eastmoor University"),
    ("Viktor Halasz", "Site Foreman", "Tern Construction Group"),
    ("Shirin Kazemi", "Financial Controller", "Alder Street Bakeries"),
    ("Wayne Tolliver", "Fleet Supervisor", "Copperline Transit Co."),
)
_SIGNATURES = (
    "\n\n{name}\n{title}\n{firm}\nTel: 415-555-01{number}",
    "\n\n-- \n{name}, {title}\n{firm} | {address}",
    "\n\nThanks and regards,\n{first}\n\n{name}\n{title}, {firm}\nOffice 020 7946 08{number}",
    "\n{name}\n{firm}\n{number} Harbor Boulevard, Unit 6\nPortland, OR 97209\n{address}",
    "\n\n{first}\n\nSent from my iPad",
    "\n\nYours,\n{name}\n\nThe contents of this email belong to {firm}. If you received it by "
    "mistake, tell us and destroy every copy.",
    "\n\n{name} - {title} - mobile 646 555 01{number}",
    "\n\n{name}\n{title}\nSign up for the {firm} newsletter to hear about our latest offers.",
)
_QUOTES = (
    "\n\n-----Original Message-----\nFrom: {name}\nSent: Monday, May 9, 2016 8:{number} AM\n"
    "To: Office\nSubject: RE: {subject}\n\n{body}\n\n{first}",
    "\n\nOn Wed, Apr 21, 2021 at 2:{number} PM {name} <{address}> wrote:\n> {body}\n>\n> {first}",
    "\n\nOn 3 Oct 2023, at 11:{number}, {name} wrote:\n\n{body}",
    "\n\nFrom: {name} <{address}>\nSent: 17 February 2022 09:{number}\nTo: Enquiries\n"
    "Subject: {subject}\n\n{body}\n\n{name}\n{firm}",
    "\n\n---------- Forwarded message ----------\nFrom: {name} <{address}>\n"
    "Date: Thu, 1 Dec 2022 at 16:{number}\nSubject: {subject}\n\n{body}",
    "\n\n> {body}",
)
_EARLIER_MESSAGES = {
    "Office move": "The movers arrive at eight on the 12th. Label each crate with your new desk "
    "number, and take laptops home the night before. The old keys go back to the landlord.",
    "Expense claims": "Your claim was sent back because two receipts are missing. Once it is "
    "approved, the money should reach you within a week. Mileage is paid at the standard rate.",
    "Catering": "Everyone enjoyed the food on Tuesday, and the cakes were superb. We would love "
    "to use the same people for the summer party, if they can manage a hundred guests.",
    "Printer lease": "The machine has jammed every day this month and the engineer never came. "
    "This is a poor service. We plan to end the lease unless it is replaced by the 30th.",
    "Shipment 5521": "The container left port two days late, so the goods will miss the spring "
    "promotion. We can split the order and fly half of it over, at an extra charge.",
    "Training day": "The first aid course runs from nine to four in the annexe. There are three "
    "places left. Wear comfortable clothes, and tell me if you need a parking space.",
    "Insurance renewal": "The premium goes up by six percent in April. You may pay in full or in "
    "monthly instalments. Check that the address and the list of drivers are still correct.",
    "Website copy": "I have read the second draft and left a few comments. The opening is too "
    "long, but the case studies work well. Can the designer have it by the end of the week?",
}
_GREETINGS = (
    "Hi everyone,",
    "Hello, I hope your week is going well.",
    "Dear colleagues,",
    "Good day to you.",
    "Hi {first},",
    "Dear {name},",
)
_CLOSINGS = (
    "Thank you kindly, and all good wishes!",
    "Thanks again for your patience.",
    "I am very grateful for your support.",
    "Wishing you a pleasant afternoon.",
    "With thanks and warmest regards.",
    "Thanks, you are a star!",
)


def signature(text: str, alpha: float, rng: Random) -> str:
    """With probability `alpha`, append an e-mail signature, a mobile footer or a disclaimer."""
    return text + _filled(_SIGNATURES, rng) if rng.random() < alpha else text


def quoted_reply(text: str, alpha: float, rng: Random) -> str:
    """With probability `alpha`, append a quoted earlier e-mail on an unrelated subject."""
    return text + _filled(_QUOTES, rng) if rng.random() < alpha else text


def politeness(text: str, alpha: float, rng: Random) -> str:
    """With probability `alpha`, put the text between a greeting and a closing."""
    if rng.random() >= alpha:
        return text
    gap = _drawn((" ", "\n", "\n\n"), rng)
    return gap.join([_filled(_GREETINGS, rng), text, _drawn(_CLOSINGS, rng)])


def _filled(templates: Sequence[str], rng: Random) -> str:
    """Return one of the templates, filled in with a random person and earlier message."""
    name, title, firm = _PEOPLE[int(rng.random() * len(_PEOPLE))]
    first, subject = name.split()[0], _drawn(list(_EARLIER_MESSAGES), rng)
    return _drawn(templates, rng).format(
        name=name,
        first=first,
        title=title,
        firm=firm,
        address=f"{first}@{firm.split()[0]}.example".lower(),
        number=10 + int(rng.random() * 50),
        subject=subject,
        body=_EARLIER_MESSAGES[subject],
    )


def _drawn(options: Sequence[str], rng: Random) -> str:
    return options[int(rng.random() * len(options))]  # `choice` may change between Python versions.
