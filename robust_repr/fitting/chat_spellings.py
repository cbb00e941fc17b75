"""English chat spellings that always stand for something else. A language model wrote the list.

It leaves out spellings that are also everyday words or names, such as `wit` and `cause`, and
exclamations such as `lol`, which carry a meaning of their own.
"""

from .languages import WordList

# Each line has a meaning, a colon and its spellings.
_TABLE = """
    about: bout abwt
    account: acct accnt
    after: afta aftr
    again: agn
    alright: aight alrite ight
    always: alwys
    amount: amt
    and: n nd
    another: anotha
    anyone: ne1
    appointment: appt
    around: arnd
    baby: bby
    because: bc bcs bcos bcz bcus bcause cus becoz becos
    before: b4 befor
    better: betta
    between: btwn
    birthday: bday
    boy: boi
    boyfriend: bf
    boys: boyz
    brother: bro bruh brotha bruv
    by the way: btw
    check: chk
    come on: cmon
    congratulations: congrats congratz
    conversation: convo
    cool: kool kewl
    could: cld
    don't: dnt
    easy: ez
    enough: enuf enuff
    ever: eva evr
    every: evry
    facebook: fb
    favorite: fav fave
    favorites: favs faves
    forever: 4eva 4evr foreva
    forget: 4get
    friend: frnd
    friends: frnds
    girl: gurl
    girlfriend: gf
    gonna: gon gunna
    good: gd
    guys: guyz
    have: hv hav
    i don't care: idc
    i don't know: idk dunno
    i know right: ikr
    i love you: ily
    in my opinion: imho
    is: iz
    just: jus juss jst juz
    know: kno knw
    let me: lemme
    let me know: lmk
    like: lyk lik
    little: lil
    love: luvv lov
    message: msg mssg
    messages: msgs
    morning: mornin
    my: mah muh
    need: nid
    never: neva nvr
    never mind: nvm
    night: nite
    nothing: nuthin nuffin nothin
    okay: okey okie kk
    on my way: omw
    other: otha
    payment: pymt pmt
    people: pple peeps
    phone: fone
    photo: foto
    picture: pic
    pictures: pics pix
    please: plse pliz plzz pleez plis
    probably: prolly probs
    really: rlly realy
    right now: rn
    says: sez
    school: skool
    seriously: srsly
    should: shld shd
    sister: sista
    something: sumthin sumthing smth sth somethin
    sorry: sori soz
    text: txt
    thank you: thanku thankyou ty tysm
    thanks: thnks thanxx tnx thks thankz
    that: dat tht
    that's: dats
    the: tha
    them: dem
    there: dere
    they: dey
    this: dis
    though: tho
    through: thru
    to be honest: tbh
    today: tdy
    together: 2gether
    tomorrow: tmr tmrrw tomoz tomoro 2morrow 2mrw
    tonight: tonite 2night
    transaction: txn
    until: til
    very: vry
    video: vid
    videos: vids
    was: wuz waz
    weekend: wknd
    what: wot wht whut
    what's: wats wuts
    whatever: whateva watever
    with: w wid wif wiv
    would: wld
    yes: yess yass yas
    you: ya yuh
    you all: yall
    your: yur
    yourself: urself
"""
# In capitals, a short spelling is taken for an acronym, unless it is one of these.
IN_CAPITALS = ("u", "ur", "ive", "pls", "plz", "thx", "idk", "tbh", "luv", "wat", "tho", "cuz")
_COMMON = 13.0  # A word that costs less is read without its final `g` too.
_RARER = 1.5  # The form without `g` must cost this much more, or it is a word or name like `robin`.
_SHORT_WORD = 11.5  # Four letters that cost less are a word of their own, like `thin`.


def chat_spellings(listed: WordList) -> dict[str, str]:
    """Map each chat spelling to its standard form: a fixed list, and dropped g's as in `goin`."""
    rare_words, found = set(listed.vouched.split()), {}
    for word, cost in listed.costs.items():
        if cost < _COMMON and len(word) > 4 and word.endswith("ing"):
            short = word[:-1]
            least = cost + _RARER if len(short) > 4 else max(cost + _RARER, _SHORT_WORD)
            if short not in rare_words and listed.costs.get(short, 99) > least:
                found[short] = word
    for line in _TABLE.strip().splitlines():
        meaning, _, spellings = line.partition(":")
        found |= dict.fromkeys(spellings.split(), meaning.strip())
    return found
